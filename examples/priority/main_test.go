package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
)

func TestTheBestChargedRoverLeads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ids := []string{"a", "b", "c"}
		group := doyentest.Start(t, doyentest.Configs(doyen.Config{Preempt: true, Ineligible: true}, ids...)...)
		for _, step := range []struct {
			why       string
			batteries []float64
			leader    string
		}{
			{"the fullest wins", []float64{0.9, 0.6, 0.3}, "a"},
			{"a clearly fuller one takes over", []float64{0.3, 0.6, 0.3}, "b"},
			{"a slightly fuller one does not", []float64{0.3, 0.58, 0.6}, "b"},
			{"one on its reserve hands over", []float64{0.15, 0.09, 0.05}, "a"},
			{"and waits until it is recharged", []float64{0.1, 0.19, 0.05}, "a"},
		} {
			for range 60 {
				for i, id := range ids {
					if err := rank(group.Node(id), step.batteries[i]); err != nil {
						t.Fatal(err)
					}
				}
				time.Sleep(time.Second)
			}
			if got := group.AwaitLeader(); got != step.leader {
				t.Fatalf("%s, but %s leads", step.why, got)
			}
		}
	})
}

func TestPoorLinksCountAgainstANode(t *testing.T) {
	status := doyen.Status{Heartbeat: time.Minute, Peers: []doyen.Peer{
		{LastHeard: time.Now(), LossIn: 0.5, LossOut: 0.6},
		{}, // never heard
	}}
	if got := priority(1, linkQuality(status)); got != 8 {
		t.Errorf("a full battery and a fifth of round trips give %d", got)
	}
}
