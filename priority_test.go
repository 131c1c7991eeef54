package doyen_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
)

func TestAChangedPriorityWaitsOutThePreemptDelay(t *testing.T) {
	const beat, delay = 100 * time.Millisecond, 5 * time.Second
	for name, reading := range map[string]struct {
		node     string
		priority int
	}{"the follower's rises": {"a", 200}, "the leader's falls": {"b", 1}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := doyentest.Start(t, doyentest.Configs(doyen.Config{Heartbeat: beat, Preempt: true, PreemptDelay: delay}, "a", "b")...)
				time.Sleep(10 * delay) // a has long been present
				before := g.Node("b").State()
				for range 5 {
					must(t, g.Node(reading.node).SetPriority(reading.priority))
					time.Sleep(delay - 5*beat)
					must(t, g.Node(reading.node).SetPriority(100))
					time.Sleep(5 * beat)
				}
				if now := g.Node("b").State(); now != before || now.Role != doyen.Leader {
					t.Fatalf("noisy readings changed %+v to %+v", before, now)
				}
				must(t, g.Node(reading.node).SetPriority(reading.priority))
				if time.Sleep(delay + 10*beat); g.Node("a").State().Role != doyen.Leader {
					t.Error("a lasting change moved nothing")
				}
			})
		})
	}
}
