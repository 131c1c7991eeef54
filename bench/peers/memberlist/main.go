// Command memberlist makes an elector of hashicorp/memberlist in the usual way: the highest live
// name leads. It prints each change of role.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"net/netip"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/memberlist"
)

func main() {
	var self netip.AddrPort
	flag.TextVar(&self, "self", self, "this node's IP:PORT, which is also its name")
	peers := flag.String("peers", "", "every node's IP:PORT, separated by commas")
	beat := flag.Duration("beat", time.Second, "probe interval")
	suspicion := flag.Int("suspicion", 4, "probe intervals from suspicion to death")
	flag.Parse()

	// The LAN defaults, with the failure detector's timers scaled to the beat.
	config := memberlist.DefaultLANConfig()
	config.Name = self.String()
	config.BindAddr, config.BindPort = self.Addr().String(), int(self.Port())
	config.AdvertiseAddr, config.AdvertisePort = config.BindAddr, config.BindPort
	config.ProbeInterval, config.ProbeTimeout, config.GossipInterval = *beat, *beat/2, *beat/5
	config.SuspicionMult = *suspicion
	config.LogOutput = io.Discard
	if err := run(config, strings.Split(*peers, ",")); err != nil {
		log.Fatal(err)
	}
}

func run(config *memberlist.Config, peers []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()

	// Joining reports every member before anything reads the channel, so it needs room for them.
	events := make(chan memberlist.NodeEvent, 1024)
	config.Events = &memberlist.ChannelEventDelegate{Ch: events}
	list, err := memberlist.Create(config)
	if err != nil {
		return err
	}
	for ctx.Err() == nil && list.NumMembers() < len(peers) {
		_, _ = list.Join(peers) // peers that are still starting are tried again
		time.Sleep(config.ProbeInterval)
	}
	go announce(config.Name, events)

	<-ctx.Done()
	return list.Leave(time.Second)
}

func announce(self string, events <-chan memberlist.NodeEvent) {
	live := map[string]bool{}
	for event := range events {
		if event.Event == memberlist.NodeLeave {
			delete(live, event.Node.Name)
		} else {
			live[event.Node.Name] = true
		}
		switch {
		case len(events) > 0: // decide on the whole news, not on half of it
		case live[self] && slices.Max(slices.Collect(maps.Keys(live))) == self:
			fmt.Println("leader")
		default:
			fmt.Println("follower")
		}
	}
}
