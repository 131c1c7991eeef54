// Package doyen elects a leader among nodes on a network that may break, with no outside service.
//
// [Start] a [Node] on each machine, and give [Node.Lead] the job that only the leader may do:
//
//	node, err := doyen.Start(doyen.Config{ID: "a", Peers: peers, Keys: keys})
//	if err != nil {
//		return err
//	}
//	defer node.Close()
//	return node.Lead(ctx, func(ctx context.Context, term doyen.Term) error {
//		return work(ctx) // runs each time this node wins; ctx ends when it must stop
//	})
//
// Choose the [Mode] first. In [Partition] mode every island of a split network has a leader. In
// [Majority] mode at most one node leads, and holds a token to fence with.
//
// To spread several jobs over the nodes, give each a [Seat] and call [Node.Hold].
//
// [Node.Status] and [Node.Watch] tell any node who leads. A [Transport] replaces UDP with a radio or an
// overlay, and package doyentest runs a group in memory for tests.
package doyen
