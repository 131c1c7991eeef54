package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
)

// fleet is hosts on one radio. A robot's id is its rank and its squad's letter.
type fleet struct {
	doyentest.Network
	t    *testing.T
	stop map[string]func()

	mu            sync.Mutex
	squads, sites map[string]bool // the hosts that are doing each kind of work
}

var key = doyen.GenerateKey()

// work notes who is at work, and takes so long to drain.
func (f *fleet) work(id string, doing map[string]bool, drain time.Duration) work {
	return func() func(error) {
		f.note(func() { doing[id] = true })
		return func(cause error) {
			if !errors.Is(cause, doyen.ErrLost) {
				time.Sleep(drain)
			}
			f.note(func() { delete(doing, id) })
		}
	}
}

// note checks the promise at every change.
func (f *fleet) note(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	for id := range f.sites {
		if id != "base" && !f.squads[id] {
			f.t.Errorf("%s does the site's work, but not its squad's", id)
		}
	}
}

func (f *fleet) start(id string) {
	config := doyen.Config{ID: id, Keys: []doyen.Key{key}, Transport: f.Transport(id), Multicast: doyentest.Broadcast, MaxPacket: 222}
	ctx, cancel := context.WithCancel(f.t.Context())
	ended, siteWork := make(chan error), f.work(id, f.sites, 3*time.Second)
	go func() {
		if id == "base" {
			ended <- runBase(ctx, config, siteWork)
		} else {
			ended <- runRobot(ctx, config, id[1:], f.work(id, f.squads, 0), siteWork)
		}
	}()
	f.stop[id] = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			f.t.Errorf("%s ended with %v", id, err)
		}
	})
	f.t.Cleanup(f.stop[id])
}

func (f *fleet) crash(id string) {
	f.Split([]string{id})
	f.stop[id]()
	f.Heal()
}

func (f *fleet) expect(when, squads, sites string) {
	f.t.Helper()
	time.Sleep(2 * time.Minute)
	f.mu.Lock()
	defer f.mu.Unlock()
	list := func(doing map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(doing)), " ") }
	if list(f.squads) != squads || list(f.sites) != sites {
		f.t.Fatalf("%s the squads are led by %q and the site by %q, want %q and %q", when, list(f.squads), list(f.sites), squads, sites)
	}
}

func TestThreeSquadsUnderABaseStation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{t: t, stop: map[string]func(){}, squads: map[string]bool{}, sites: map[string]bool{}}
		for id := range strings.FieldsSeq("base 1a 2a 7a 3b 4b 8b 5c 6c 9c") {
			f.start(id)
		}
		f.expect("at the start", "7a 8b 9c", "base")
		f.crash("base")
		f.expect("with the base lost", "7a 8b 9c", "9c")
		f.crash("7a")
		f.expect("with a squad's leader lost", "2a 8b 9c", "9c")

		f.Split([]string{"9c"})
		f.expect("with the site's leader out of range", "2a 6c 8b 9c", "8b 9c")
		f.Heal()
		f.expect("when it is back", "2a 6c 8b", "8b")
		f.stop["8b"]()
		f.expect("after a planned stop", "2a 4b 6c", "6c")
		f.start("base")
		f.expect("when the base is back", "2a 4b 6c", "base")
	})
}
