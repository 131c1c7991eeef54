package stage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/demo/cluster"
	"github.com/doyen/doyen/internal/engine"
	"github.com/doyen/doyen/internal/web/film"
)

// preemptBeats is shorter than the default, so that nobody has to wait for a handover.
const preemptBeats = 4

// take is one group, from its start until the setup changes. Each fault is recorded as it is applied.
// Faults come from one goroutine at a time.
type take struct {
	*camera
	number  int64
	nodes   *cluster.Cluster
	dir     string // of the voters' state
	touched bool   // by any fault
	loss    int    // percent; the one part of the setup that can change

	stopWatching context.CancelFunc
	watching     sync.WaitGroup
}

func startTake(setup Setup) (*take, error) {
	spec, err := engine.Lookup(string(setup.Algorithm))
	if err != nil {
		return nil, err
	}
	majority := setup.Mode == doyen.Majority
	t := &take{camera: newCamera(setup, film.NewCast(spec, majority, setup.beat(), setup.members())), number: time.Now().UnixMicro()}
	if majority {
		if t.dir, err = os.MkdirTemp("", "doyen-demo-"); err != nil {
			return nil, err
		}
	}
	t.record(func(r *film.Recorder, now film.Time) {
		for node := range setup.Size {
			r.SetState(now, fresh(node, engine.DefaultPriority))
		}
	})
	t.nodes, err = cluster.Start(cluster.Config{
		Nodes: setup.Size, Configure: t.configure, Delay: setup.delay(), Tap: t.onPacket, OnEvent: t.onEvent,
	})
	if err != nil {
		t.removeState()
		return nil, err
	}
	t.loss = setup.Loss
	t.nodes.SetLoss(float64(setup.Loss) / 100)
	t.rewire("", all)
	t.touched = false

	var ctx context.Context
	ctx, t.stopWatching = context.WithCancel(context.Background())
	t.watching.Go(func() { t.watchParents(ctx) })
	return t, nil
}

func fresh(node, priority int) film.State {
	return film.State{Node: node, Life: film.Up, Role: string(doyen.Follower), Leader: film.Nobody, Parent: film.Nobody, Priority: priority}
}

func (t *take) configure(node int, config *doyen.Config) {
	config.ID = t.id(node)
	config.Algorithm, config.Mode, config.Heartbeat = t.setup.Algorithm, t.setup.Mode, t.setup.beat()
	if t.setup.Algorithm == doyen.Mesh {
		config.Tier, config.Preempt, config.PreemptDelay = t.setup.tier(node), true, preemptBeats*t.setup.beat()
	}
	if t.dir != "" {
		config.StateDir = filepath.Join(t.dir, config.ID)
	}
}

func (t *take) watchParents(ctx context.Context) {
	for sleep(ctx, 2*frameEvery) == nil {
		for node := range t.setup.Size {
			if status, health := t.nodes.Status(node); health == cluster.Running {
				t.onStatus(node, status)
			}
		}
	}
}

func (t *take) close() {
	t.stopWatching()
	t.watching.Wait()
	t.nodes.Close()
	t.removeState()
}

func (t *take) removeState() {
	_ = os.RemoveAll(t.dir) // a leftover in the temporary folder is harmless
}

func (t *take) id(node int) string { return t.cast.Members[node].ID }

func (t *take) note(text string) {
	t.touched = true
	if text != "" {
		t.record(func(r *film.Recorder, now film.Time) { r.Note(now, text) })
	}
}

func (t *take) kill(node int) {
	if t.state(node).Life != film.Down {
		t.note(t.id(node) + " is killed")
		t.edit(node, func(s *film.State) { s.Life = film.Down })
		t.nodes.Kill(node)
	}
}

func (t *take) pause(node int) {
	if t.state(node).Life == film.Up {
		t.note(t.id(node) + " is paused")
		t.edit(node, func(s *film.State) { s.Life = film.Paused })
		t.nodes.Pause(node)
	}
}

// revive resumes a paused node, and restarts a killed one with the priority that it had.
func (t *take) revive(node int) error {
	switch state := t.state(node); state.Life {
	case film.Paused:
		t.note(t.id(node) + " resumes")
		t.edit(node, func(s *film.State) { s.Life = film.Up })
		t.nodes.Resume(node)
	case film.Down:
		t.note(t.id(node) + " is revived")
		t.edit(node, func(s *film.State) { *s = fresh(node, state.Priority) })
		if err := t.nodes.Revive(node); err != nil {
			t.edit(node, func(s *film.State) { *s = state })
			return err
		}
		if state.Priority != engine.DefaultPriority {
			return t.nodes.Node(node).SetPriority(state.Priority)
		}
	}
	return nil
}

func (t *take) setPriority(node, priority int) error {
	running := t.nodes.Node(node)
	if running == nil {
		return fmt.Errorf("%s is not running; revive it first", t.id(node))
	}
	if err := running.SetPriority(priority); err != nil {
		return err
	}
	t.note(fmt.Sprintf("%s gets priority %d", t.id(node), priority))
	t.edit(node, func(s *film.State) { s.Priority = priority })
	return nil
}

func all(_, _ int) bool { return true }

// rewire leaves those directions of the shape's links working that works allows.
func (t *take) rewire(note string, works func(from, to int) bool) {
	t.note(note)
	size := t.setup.Size
	qualities := make([]film.Quality, size*size)
	for i := range qualities {
		from, to := i/size, i%size
		if t.setup.linked(from, to) && works(from, to) {
			qualities[i] = film.Firm
		}
		t.nodes.SetLink(from, to, qualities[i] == film.Firm)
	}
	t.record(func(r *film.Recorder, now film.Time) {
		for i, quality := range qualities {
			r.SetLink(now, i/size, i%size, quality)
		}
	})
}

func (t *take) setLink(a, b int, forth, back bool) {
	note := fmt.Sprintf("The link between %s and %s is cut", t.id(a), t.id(b))
	switch {
	case forth && back:
		note = fmt.Sprintf("The link between %s and %s is restored", t.id(a), t.id(b))
	case forth:
		note = fmt.Sprintf("Packets from %s to %s are cut", t.id(b), t.id(a))
	case back:
		note = fmt.Sprintf("Packets from %s to %s are cut", t.id(a), t.id(b))
	}
	t.rewire(note, func(from, to int) bool {
		switch [2]int{from, to} {
		case [2]int{a, b}:
			return forth
		case [2]int{b, a}:
			return back
		}
		return t.nodes.Link(from, to)
	})
}

func (t *take) setLoss(percent int) {
	t.note(fmt.Sprintf("Every link loses %d%% of its packets", percent))
	t.loss = percent
	t.nodes.SetLoss(float64(percent) / 100)
}

func (t *take) repair() error {
	t.rewire("Every link is restored", all)
	for node := range t.setup.Size {
		if err := t.revive(node); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
