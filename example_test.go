package doyen_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
)

// Every machine runs the same code with its own ID. This group has one member, so it wins.
func Example() {
	node, err := doyen.Start(doyen.Config{
		ID:        "a",
		Listen:    "127.0.0.1:0",
		Peers:     nil,                              // such as "a@10.0.0.1:7420", "b@10.0.0.2:7420"
		Keys:      []doyen.Key{doyen.GenerateKey()}, // the same on all nodes; see ReadKeyFile
		Heartbeat: 20 * time.Millisecond,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close() //nolint:errcheck // the program ends anyway

	err = node.Lead(context.Background(), func(ctx context.Context, _ doyen.Term) error {
		fmt.Println("doing the leader's job") // real work goes on until ctx ends
		return ctx.Err()
	})
	fmt.Println("done:", err)
	// Output:
	// doing the leader's job
	// done: <nil>
}

// A follower finds the leader's URL in its Meta. The nodes here talk through a custom Transport.
func ExampleNode_Watch() {
	var network doyentest.Network
	keys := []doyen.Key{doyen.GenerateKey()}
	var nodes []*doyen.Node
	for _, config := range []doyen.Config{
		{ID: "observer", Witness: true},
		{ID: "server", Meta: "https://server.example"},
	} {
		config.Keys, config.Heartbeat = keys, 20*time.Millisecond
		config.Peers, config.Transport = []string{"observer", "server"}, network.Transport(config.ID)
		node, err := doyen.Start(config)
		if err != nil {
			log.Fatal(err)
		}
		defer node.Close() //nolint:errcheck // the program ends anyway
		nodes = append(nodes, node)
	}

	ctx, stopWatching := context.WithCancel(context.Background())
	defer stopWatching()
	for event := range nodes[0].Watch(ctx) {
		if event.Leader != "" {
			fmt.Println(event.Leader, "leads at", event.Meta)
			break
		}
	}
	// Output: server leads at https://server.example
}

func ExampleConfig_Resolve() {
	config := doyen.Config{ID: "a", Insecure: true, Heartbeat: 100 * time.Millisecond, Peers: []string{"b@10.0.0.2"}}
	_, err := config.Resolve()
	fmt.Println(err)

	config.Peers = []string{"b@10.0.0.2:7420"}
	config, err = config.Resolve()
	fmt.Println(config.Mode, config.Patience, err)
	// Output:
	// Peers: "10.0.0.2" is not HOST:PORT; write it like 10.0.0.1:7420, [fd00::1]:7420 or host.example:7420
	// partition 200ms <nil>
}
