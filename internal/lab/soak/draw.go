package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/doyen/doyen/internal/lab/scenario"
	"github.com/doyen/doyen/internal/lab/sim"
)

const (
	minNodes, maxNodes = 2, 50
	// faultBeats is how long faults go on before they freeze.
	faultBeats = 500
	// maxDrift is 1%, in parts per million.
	maxDrift = 10_000
)

// drawing is a scenario in the making. It draws only whole numbers, so a seed gives the same scenario on
// every processor.
type drawing struct {
	*rand.Rand
	*scenario.Scenario
	faults []fault
	end    ticks // of the faults; their gaps and greatest lengths scale with it
}

// Draw makes the scenario that a seed stands for.
func Draw(seed uint64) *scenario.Scenario {
	d := newDrawing(seed)
	d.drawNetwork(d.size())
	d.drawRanks()
	d.drawHosts()
	d.forSome(4, 40, func(s *scenario.Settings) { s.Heartbeat = oneOf[scenario.Span](d, "30ms", "50ms", "80ms") })
	d.faults = slices.Concat(d.faults, []fault{(*drawing).thin, (*drawing).heavyLoss})
	d.drawTimeline()
	return d.finish()
}

func newDrawing(seed uint64) *drawing {
	s := &scenario.Scenario{Title: fmt.Sprintf("Soak seed %d", seed), Seed: &seed}
	s.Heartbeat = "100ms"
	return &drawing{rand.New(rand.NewPCG(seed, faultBeats)), s, faults, faultBeats * beat}
}

func (d *drawing) finish() *scenario.Scenario {
	d.Node = slices.DeleteFunc(d.Node, isPlain)
	return d.Scenario
}

func (d *drawing) percent(chance int) bool { return d.IntN(100) < chance }

func (d *drawing) between(least, most int) int { return least + d.IntN(most-least+1) }

func oneOf[T any](d *drawing, choices ...T) T { return choices[d.IntN(len(choices))] }

// ticks are hundredths of a beat.
type ticks int

const beat ticks = 100

func (t ticks) span() scenario.Span { return scenario.Beats(float64(t) / float64(beat)) }

func (d *drawing) ticks(least, most ticks) ticks { return ticks(d.between(int(least), int(most))) }

func (d *drawing) share(least, most int) scenario.Share {
	return scenario.Share(fmt.Sprintf("%d%%", d.between(least, most)))
}

// size favours small groups: they are quick, and most faults need only a few nodes to show.
func (d *drawing) size() int {
	n := d.between(minNodes, 7)
	switch roll := d.IntN(100); {
	case roll < 6:
		n = d.between(17, maxNodes)
	case roll < 30:
		n = d.between(8, 16)
	}
	return n
}

func (d *drawing) drawNetwork(n int) {
	for i := range n {
		d.Nodes = append(d.Nodes, sim.Name(i, n))
	}
	// The shuffle keeps a node's place in the shape apart from its rank.
	d.Shuffle(n, func(i, j int) { d.Nodes[i], d.Nodes[j] = d.Nodes[j], d.Nodes[i] })
	for _, id := range d.Nodes {
		d.Node = append(d.Node, scenario.Node{ID: scenario.Names{id}})
	}
	d.Topology = oneOf(d, "full", "full", "full", "full", "chain", "ring", "star", "grid", "radio", "radio")
	d.Multicast = d.percent(15)
	if d.Topology != "full" && d.percent(25) {
		d.Peers = scenario.Names{"neighbours"}
	}
	d.drawLinks()
}

func (d *drawing) drawLinks() {
	var q scenario.Quality
	if d.percent(30) {
		delay := oneOf(d, d.ticks(2, 10), d.ticks(2, 10), d.ticks(10, 40), d.ticks(10, 40), d.ticks(40, 150))
		q.Delay, q.Jitter = delay.span(), d.ticks(0, delay/2).span()
	}
	if d.percent(25) {
		q.Loss = d.share(1, maxLoss)
	}
	if d.percent(10) {
		q.Duplicate = d.share(1, 30)
	}
	if d.percent(10) {
		q.Reorder = d.share(1, 20)
	}
	if q != (scenario.Quality{}) {
		d.Link = &q
	}
}

// forSome gives a setting to about so many percent of the nodes, in so many percent of the seeds.
func (d *drawing) forSome(seeds, nodes int, set func(*scenario.Settings)) {
	if !d.percent(seeds) {
		return
	}
	for i := range d.Node {
		if d.percent(nodes) {
			set(&d.Node[i].Settings)
		}
	}
}

func (d *drawing) priority() *int { return new(50 * d.between(1, 4)) }

func (d *drawing) drawRanks() {
	d.forSome(40, 60, func(s *scenario.Settings) { s.Priority = d.priority() })
	d.forSome(25, 35, func(s *scenario.Settings) { s.Tier = new(d.between(1, 2)) })
	d.forSome(15, 30, func(s *scenario.Settings) { s.Witness = new(true) })
	if d.percent(20) {
		d.Preempt = new(true)
	}
	if d.percent(20) {
		d.PreemptDelay = d.ticks(5*beat, 80*beat).span()
	}
	if d.percent(8) {
		d.MinIsland = new(d.between(2, min(len(d.Nodes), 4)))
	}
}

func (d *drawing) drawHosts() {
	if d.percent(10) {
		d.Patience = d.ticks(2*beat, 8*beat).span()
	}
	if d.percent(50) {
		d.Drain = d.ticks(0, 12*beat).span()
	}
	d.forSome(30, 80, func(s *scenario.Settings) { s.Drift = new(d.between(-maxDrift, maxDrift)) })
	d.forSome(20, 60, func(s *scenario.Settings) { s.Start = d.ticks(0, oneOf(d, beat, 10*beat, 200*beat)).span() })
}
