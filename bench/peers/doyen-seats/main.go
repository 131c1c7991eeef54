// Command doyen-seats offers a node for the seats that its arguments name, and prints each that it gets or loses.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"strings"

	"github.com/doyen/doyen"
)

func main() {
	var config doyen.Config
	flag.StringVar(&config.ID, "id", "", "this node's id")
	flag.DurationVar(&config.Heartbeat, "beat", 0, "the heartbeat")
	flag.StringVar(&config.StateDir, "state-dir", "", "run in majority mode, with the votes kept here")
	peers := flag.String("peers", "", "every node's ID@HOST:PORT, separated by commas")
	keyFile := flag.String("key-file", "", "the group's key")
	flag.Parse()

	config.Peers = strings.Split(*peers, ",")
	if config.StateDir != "" {
		config.Mode = doyen.Majority
	}
	log.Fatal(run(config, *keyFile, flag.Args()))
}

// run returns only if something fails.
func run(config doyen.Config, keyFile string, seats []string) (err error) {
	if config.Keys, err = doyen.ReadKeyFile(keyFile); err != nil {
		return err
	}
	node, err := doyen.Start(config)
	if err != nil {
		return err
	}
	failures := make(chan error, len(seats))
	for _, seat := range seats {
		go func() {
			failures <- node.Hold(context.Background(), doyen.Seat{Name: seat}, func(ctx context.Context, _ doyen.Term) error {
				// A node that has been restarted is back in the group once it is given its share again.
				fmt.Printf("holds %s\njoined\n", seat)
				<-ctx.Done()
				fmt.Println("drops", seat)
				return nil
			})
		}()
	}
	return <-failures
}
