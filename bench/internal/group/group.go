// Package group runs one contender as real processes, each on a host of its own, and records what they say.
package group

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/doyen/doyen/bench/internal/contender"
	"github.com/doyen/doyen/bench/internal/timeline"
	"github.com/doyen/doyen/e2e/netns"
)

// A group has settled when all have joined and one node has led alone for this long.
const quiet = 10 * contender.Beat

// warmUp outlasts the habits of a new group: keepalived's second round of ARP after 5 s, and the
// caution that Doyen learns from round trips measured while every process was still starting.
const warmUp = 5 * time.Second

// patience bounds every wait on a group.
const patience = 300 * contender.Beat

// Entrant is a contender whose program has been built.
type Entrant struct {
	contender.Contender
	contender.Executable
}

// Group is a running contender. Only [Group.Timeline] is safe for concurrent use.
type Group struct {
	LAN *netns.LAN

	entrant Entrant
	dir     string
	nodes   []*process

	mu      sync.Mutex
	reports timeline.Timeline
	joined  []time.Time // zero until the node's current process has joined
}

// With starts a group, waits until it has settled and warmed up, calls use, and removes the group.
func With(ctx context.Context, entrant Entrant, size int, use func(g *Group, leader int) error) (err error) {
	g := &Group{entrant: entrant, nodes: make([]*process, size), joined: make([]time.Time, size)}
	if g.LAN, err = netns.New(size); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.close()) }()
	if g.dir, err = os.MkdirTemp("", "doyen-bench-"); err != nil {
		return err
	}
	for node, host := range g.LAN.Hosts {
		if err := host.Do(stopSolicitingRouters); err != nil {
			return err
		}
		if err := g.start(node); err != nil {
			return err
		}
	}
	if _, err := g.Settle(ctx); err != nil {
		return err
	}
	if err := Sleep(ctx, warmUp); err != nil {
		return err
	}
	leader, err := g.Settle(ctx)
	if err != nil {
		return err
	}
	if err := use(g, leader); err != nil {
		return err
	}
	// A node that crashed would pass for a quiet one.
	return g.checkRunning()
}

// stopSolicitingRouters keeps the kernel's own IPv6 packets out of the counts.
func stopSolicitingRouters() error {
	return os.WriteFile("/proc/sys/net/ipv6/conf/"+netns.Interface+"/accept_ra", []byte("0"), 0)
}

func (g *Group) close() error {
	for _, p := range g.nodes {
		if p != nil {
			p.end()
		}
	}
	return errors.Join(g.LAN.Close(), os.RemoveAll(g.dir))
}

func (g *Group) start(node int) error {
	seat := contender.Seat{Index: node, IPs: g.addresses(), Dir: filepath.Join(g.dir, fmt.Sprint(node))}
	if err := os.MkdirAll(seat.Dir, 0o700); err != nil {
		return err
	}
	args, err := g.entrant.Args(seat)
	if err != nil {
		return err
	}
	g.nodes[node], err = startProcess(g.LAN.Hosts[node].Command(g.entrant.Path, args...), func(text string) {
		g.record(node, g.entrant.Program.Dialect.Read(text))
	})
	return err
}

func (g *Group) addresses() (ips []netip.Addr) {
	for _, host := range g.LAN.Hosts {
		ips = append(ips, host.IP)
	}
	return ips
}

// record stamps a line on arrival, so that no contender is timed by its own clock.
func (g *Group) record(node int, line contender.Line) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	if line.Joined && g.joined[node].IsZero() {
		g.joined[node] = now
	}
	if line.Leads || line.Yields {
		g.reports = append(g.reports, timeline.Report{At: now, Node: node, Leading: line.Leads, Follows: line.Follows})
	}
}

// Timeline is all that the nodes have said so far.
func (g *Group) Timeline() timeline.Timeline {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clip(g.reports)
}

// Restart kills what is left of a node and starts it again, with the files that it had.
func (g *Group) Restart(node int) error {
	g.nodes[node].end()
	g.record(node, contender.Line{Yields: true})
	g.mu.Lock()
	g.joined[node] = time.Time{}
	g.mu.Unlock()
	return g.start(node)
}

// Settle waits for a steady leader, and returns it.
func (g *Group) Settle(ctx context.Context) (leader int, err error) {
	var crash error
	err = Await(ctx, "a steady leader", func() bool {
		if crash = g.checkRunning(); crash != nil {
			return true
		}
		calm := time.Now().Add(-quiet)
		if !g.joinedBy(calm) {
			return false
		}
		history := g.Timeline()
		leaders := history.Leaders(calm)
		if len(leaders) != 1 || len(history.Changes(calm)) > 0 {
			return false
		}
		leader = leaders[0]
		return true
	})
	return leader, errors.Join(err, crash)
}

func (g *Group) joinedBy(instant time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !slices.ContainsFunc(g.joined, func(at time.Time) bool { return at.IsZero() || at.After(instant) })
}

func (g *Group) checkRunning() error {
	for node, p := range g.nodes {
		if err := p.checkRunning(); err != nil {
			return fmt.Errorf("node %d: %w", node, err)
		}
	}
	return nil
}

// Await polls until done. Its pace is no part of any figure, as reports carry their own times.
func Await(ctx context.Context, what string, done func() bool) error {
	for deadline := time.Now().Add(patience); !done(); {
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %v in vain for %s", patience, what)
		}
		if err := Sleep(ctx, contender.Beat/2); err != nil {
			return err
		}
	}
	return nil
}

// Sleep waits for d, or until the run is interrupted.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
