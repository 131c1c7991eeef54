package doyen

import (
	"context"
	"testing"
	"time"
)

// With a patience of an hour, only the tripwire can explain a failover.
func TestADeadProcessIsNoticedWithNoTimer(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	await := func(n *Node, what string, holds func() bool) {
		for !holds() {
			if time.Sleep(time.Millisecond); ctx.Err() != nil {
				t.Fatalf("still waiting for %s: %+v", what, n.Status())
			}
		}
	}
	config := Config{Insecure: true, Listen: "127.0.0.1:0", Heartbeat: 50 * time.Millisecond}
	var nodes []*Node
	for _, config.ID = range []string{"c", "b", "a"} {
		n, err := Start(config)
		if err != nil {
			t.Fatal(err)
		}
		defer n.Close() //nolint:errcheck // the leader's socket is closed twice
		await(n, "c to lead", func() bool { return n.State().Leader == "c" })
		nodes, config.Peers, config.Patience = append(nodes, n), append(config.Peers, n.Addr()), time.Hour
	}
	leader, heir := nodes[0], nodes[1]
	await(heir, "b to be the heir of three", func() bool { s := heir.Status(); return s.Island == 3 && s.Successors[0] == "b" })
	// A few more heartbeats give the heir's dial time to finish.
	heard := heir.Status().Received
	await(heir, "heartbeats", func() bool { return heir.Status().Received > heard+4 })

	// This is all that the kernel does for a dead process.
	if err := leader.network.socket.Close(); err != nil {
		t.Fatal(err)
	}
	leader.halt()
	await(heir, "a new leader", func() bool { s := heir.State(); return s.Leader != "c" && s.Leader != "" })
}
