// Command importer is built in a module of its own. It elects one of two nodes over loopback UDP.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/doyen/doyen"
)

func main() {
	keys := []doyen.Key{doyen.GenerateKey()}
	a, err := doyen.Start(doyen.Config{ID: "a", Listen: "127.0.0.1:0", Keys: keys, Witness: true})
	if err != nil {
		log.Fatal(err)
	}
	b, err := doyen.Start(doyen.Config{ID: "b", Listen: "127.0.0.1:0", Keys: keys, Peers: []string{a.Addr()}})
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close()
	defer a.Close()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for event := range a.Watch(ctx) {
		if event.Leader != "" {
			fmt.Println("a follows", event.Leader)
			return
		}
	}
	log.Fatal("nobody was elected")
}
