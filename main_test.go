package doyen_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The defaults, which cost nothing on a bubble's clock.
const (
	beat  = 500 * time.Millisecond
	lease = 6 * beat
)

var testKeys = []doyen.Key{doyen.GenerateKey()}

func inBothModes(t *testing.T, test func(*testing.T, doyen.Config)) {
	for _, mode := range []doyen.Mode{doyen.Partition, doyen.Majority} {
		t.Run(string(mode), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, doyen.Config{Mode: mode, Keys: testKeys}) })
		})
	}
}

// trio starts a, b and c, and returns once c leads and knows its followers.
func trio(t *testing.T, base doyen.Config) *doyentest.Group {
	t.Helper()
	g := doyentest.Start(t, doyentest.Configs(base, "a", "b", "c")...)
	expectLeader(t, g, "c")
	time.Sleep(10 * beat)
	return g
}

func expectLeader(t *testing.T, g *doyentest.Group, want string, among ...string) {
	t.Helper()
	if got := g.AwaitLeader(among...); got != want {
		t.Fatalf("%s leads, want %s", got, want)
	}
}

func startOn(t testing.TB, host doyen.Host, config doyen.Config) *doyen.Node {
	t.Helper()
	node, err := host.Start(config)
	must(t, err)
	t.Cleanup(func() { must(t, node.Close()) })
	return node
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectConfigError(t *testing.T, err error, field, advice string) {
	t.Helper()
	if bad, ok := errors.AsType[*doyen.ConfigError](err); !ok || bad.Field != field || !strings.Contains(bad.Problem, advice) {
		t.Errorf("got %v, want an error in %s that says %q", err, field, advice)
	}
}

// expectCalm fails the test if any of the nodes has an event while during runs.
func expectCalm(t *testing.T, during func(), nodes ...*doyen.Node) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var watches []<-chan doyen.Event
	for _, node := range nodes {
		events := node.Watch(ctx)
		<-events
		watches = append(watches, events)
	}
	during()
	cancel()
	for _, events := range watches {
		for e := range events {
			t.Errorf("unexpected event %+v", e)
		}
	}
}

// eventually is for tests in real time, whose machine may be very busy.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// diary records the order in which goroutines did things.
type diary struct {
	mu    sync.Mutex
	lines []string
}

func (d *diary) Write(line []byte) (int, error) {
	d.add(string(line))
	return len(line), nil
}

func (d *diary) add(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, line)
}

func (d *diary) read() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.lines)
}

func (d *diary) expect(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	if got := d.read(); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
