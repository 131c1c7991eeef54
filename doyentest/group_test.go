package doyentest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
)

func expectLeader(t *testing.T, g *doyentest.Group, want string, among ...string) {
	t.Helper()
	if got := g.AwaitLeader(among...); got != want {
		t.Fatalf("%s leads %v, want %s", got, among, want)
	}
}

func TestSplitAndHeal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := doyentest.Start(t, doyentest.Configs(doyen.Config{}, "a", "b", "c", "d", "e")...)
		expectLeader(t, g, "e")
		g.Split([]string{"d", "e"})
		expectLeader(t, g, "c", "a", "b", "c")
		expectLeader(t, g, "e", "d", "e")
		time.Sleep(time.Minute)
		g.Heal()
		expectLeader(t, g, "c")
	})
}

func TestEachAlgorithmElectsTheHighestLiveID(t *testing.T) {
	for _, algorithm := range []doyen.Algorithm{doyen.Mesh, doyen.Bully, doyen.Ring} {
		t.Run(string(algorithm), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := doyentest.Start(t, doyentest.Configs(doyen.Config{Algorithm: algorithm}, "a", "b", "c", "d")...)
				for _, id := range []string{"d", "c", "b", "a"} {
					time.Sleep(10 * time.Second)
					expectLeader(t, g, id)
					g.Crash(id)
				}
			})
		})
	}
}

func TestCutIsOneWay(t *testing.T) {
	var network doyentest.Network
	a, b := network.Transport("a"), network.Transport("b")
	network.Cut("a", "b")
	lost, passed := a.Send("b", []byte("lost")), b.Send("a", []byte("back"))
	network.Heal()
	if err := a.Send("b", []byte("healed")); err != nil || lost != nil || passed != nil {
		t.Fatal(err, lost, passed)
	}
	for port, want := range map[doyen.Transport]string{a: "b: back", b: "a: healed"} {
		buffer := make([]byte, 16)
		n, from, err := port.Receive(buffer)
		if got := from + ": " + string(buffer[:n]); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestBroadcastNeedsNoPeers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := doyentest.Start(t, doyentest.Configs(doyen.Config{Multicast: doyentest.Broadcast}, "a", "b", "c")...)
		expectLeader(t, g, "c")
	})
}

func TestRestartKeepsTheStoredToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := doyentest.Start(t, doyentest.Configs(doyen.Config{Mode: doyen.Majority}, "a", "b", "c")...)
		before := g.Node(g.AwaitLeader()).State().Token
		for _, id := range []string{"a", "b", "c"} {
			g.Restart(id)
		}
		if after := g.Node(g.AwaitLeader()).State().Token; after <= before {
			t.Errorf("the token went from %d to %d", before, after)
		}
	})
}

func TestRealTimeWorksToo(t *testing.T) {
	g := doyentest.Start(t, doyentest.Configs(doyen.Config{Heartbeat: 20 * time.Millisecond}, "a", "b")...)
	first := g.AwaitLeader()
	g.Stop(first)
	if second := g.AwaitLeader(); second == first {
		t.Errorf("%s still leads after it stopped", first)
	}
}

type fatalCatcher struct {
	testing.TB
	message chan string
}

func (c fatalCatcher) Fatalf(format string, args ...any) {
	c.message <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAwaitLeaderExplainsItsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		catcher := fatalCatcher{t, make(chan string)}
		g := doyentest.Start(catcher, doyentest.Configs(doyen.Config{Witness: true}, "a", "b")...)
		go g.AwaitLeader()
		if message := <-catcher.message; !strings.Contains(message, "no leader among [a b]") || !strings.Contains(message, "Node:b Role:follower") {
			t.Errorf("it said %q", message)
		}
	})
}
