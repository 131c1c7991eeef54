// Command seats campaigns in one etcd election for each of its arguments, all on one session, and prints each win.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
)

// leaseSeconds is the shortest lease that etcd grants with an election timeout of one second.
const leaseSeconds = 2

func main() {
	id := flag.String("id", "", "this client's name")
	endpoints := flag.String("endpoints", "", "every server's HOST:PORT, separated by commas")
	flag.Parse()

	client, err := clientv3.New(clientv3.Config{Endpoints: strings.Split(*endpoints, ",")})
	for err == nil {
		err = campaign(client, *id, flag.Args())
	}
	log.Fatal(err)
}

// campaign lasts as long as one session.
func campaign(client *clientv3.Client, id string, seats []string) error {
	session, err := concurrency.NewSession(client, concurrency.WithTTL(leaseSeconds))
	if err != nil {
		return err
	}
	fmt.Println("joined")
	ends := make(chan error, len(seats))
	for _, seat := range seats {
		go func() { ends <- hold(session, id, seat) }()
	}
	for range seats {
		err = errors.Join(err, <-ends)
	}
	return err
}

func hold(session *concurrency.Session, id, seat string) error {
	ctx := session.Ctx()
	if err := concurrency.NewElection(session, seat).Campaign(ctx, id); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	fmt.Println("holds", seat)
	<-session.Done()
	fmt.Println("drops", seat)
	return nil
}
