package soak

import (
	"slices"

	"github.com/doyen/doyen/internal/lab/scenario"
)

// An episode is one fault and its mending. The group comes to rest before each of them, so the checker
// can apply every promise in full.
type episode func(*drawing)

var episodes = []episode{
	mended("crash", "start"), mended("crash", "start"), mended("kill", "start"), mended("stop", "start"), mended("pause", "resume"), mended("fail", "recover"),
	healed(lasting("cut")), healed(lasting("deafen")), healed(lasting("mute")),
	healed((*drawing).halve), healed((*drawing).halve), healed((*drawing).cutPair), healed((*drawing).thin),
	alone(once("restart")), alone(once("doubt")), alone((*drawing).resign), alone((*drawing).rerank),
	(*drawing).blip, (*drawing).fades, (*drawing).suddenLoss, (*drawing).brokenReturn,
}

// DrawSingle makes the scenario that a seed stands for, with one fault at a time.
func DrawSingle(seed uint64) *scenario.Scenario {
	d := newDrawing(seed)
	d.drawGroup(d.smallSize())
	d.drawEpisodes(d.between(2, 5), episodes)
	return d.finish()
}

// DrawSingleMajority is [DrawSingle] in majority mode.
func DrawSingleMajority(seed uint64) *scenario.Scenario {
	d := newDrawing(seed)
	d.Mode = "majority"
	d.drawGroup(max(d.smallSize(), oneOf(d, 3, 5)))
	d.drawEpisodes(d.between(2, 4), episodes)
	return d.finish()
}

func (d *drawing) smallSize() int {
	if d.percent(3) {
		return d.between(13, 30)
	}
	return oneOf(d, 2, 3, 3, 4, 5, 5, d.between(4, 8), d.between(6, 12))
}

// drawGroup draws nodes that start together, on links that most often lose nothing.
func (d *drawing) drawGroup(n int) {
	d.drawNetwork(n)
	if d.percent(35) || d.Mode != "" && d.percent(60) {
		d.Topology, d.Peers = "full", nil
	}
	if d.Link != nil && d.percent(75) {
		d.Link.Loss = ""
	}
	d.drawRanks()
	d.drawHosts()
	d.forSome(100, 100, func(s *scenario.Settings) { s.Start = "" })
	if d.Mode == "" {
		return
	}
	d.MinIsland, d.Voters = nil, d.shuffled()[:min(n, oneOf(d, 3, 5, 7))]
	switch {
	case d.Link != nil && d.Link.Delay != "": // a lease must outlast its journey
		d.Lease = d.ticks(15*beat, 30*beat).span()
	case d.percent(30):
		d.Lease = d.lease()
	}
}

func (d *drawing) drawEpisodes(count int, from []episode) {
	for range count {
		oneOf(d, from...)(d)
	}
}

// afterRest adds steps that are taken in one instant, at any point of a beat, once the group is at rest.
func (d *drawing) afterRest(steps ...scenario.Step) {
	steps[0].Rest, steps[0].After = true, d.ticks(0, 4*beat).span()
	d.Steps = append(d.Steps, steps...)
}

// lastingSteps draws a fault that is not undone by itself.
func (d *drawing) lastingSteps(f fault) []scenario.Step {
	first := len(d.Steps)
	last := f(d)
	steps := append(slices.Clone(d.Steps[first:]), last)
	d.Steps = d.Steps[:first]
	for i := range steps {
		steps[i].For = ""
	}
	return steps
}

func alone(f fault) episode { return func(d *drawing) { d.afterRest(f(d)) } }

func healed(f fault) episode {
	return func(d *drawing) {
		d.afterRest(d.lastingSteps(f)...)
		d.afterRest(scenario.Step{Do: "heal"})
	}
}

func mended(action, remedy string) episode {
	return func(d *drawing) {
		d.afterRest(scenario.Step{Do: action, Nodes: d.likelyLeader()})
		d.afterRest(scenario.Step{Do: remedy, Nodes: d.members()})
	}
}

var theLeader = scenario.Names{"leader"}

func (d *drawing) likelyLeader() scenario.Names { return oneOf(d, theLeader, d.target()) }

func (d *drawing) members() scenario.Names { return slices.Clone(d.Nodes) }

// halve splits off one piece of a chain, ring or grid, or some nodes of a full mesh.
func (d *drawing) halve() scenario.Step {
	return scenario.Step{Do: "split", Groups: []scenario.Names{d.members()[d.between(1, len(d.Nodes)-1):]}}
}

// blip is an outage that the default patience covers.
func (d *drawing) blip() {
	d.afterRest(scenario.Step{Do: oneOf(d, "cut", "pause", "deafen", "mute"), Nodes: d.likelyLeader(), For: d.ticks(5, 75).span()})
}

// fades are outages of one length that keep coming, so that patience must learn from them.
func (d *drawing) fades() {
	length := d.ticks(3*beat/2, 5*beat/2)
	step := scenario.Step{Do: "link", Link: &scenario.Quality{Loss: "5%", Burst: length.span()}, For: d.ticks(100*beat, 200*beat).span()}
	lasts := step.For
	if d.percent(50) {
		gap, times := d.ticks(10*beat, 20*beat), d.between(6, 10)
		step = scenario.Step{Do: "cut", Nodes: d.node(), For: length.span(), Every: gap.span(), Times: times}
		lasts = (gap * ticks(times)).span()
	}
	d.afterRest(step, scenario.Step{After: lasts})
}

func (d *drawing) suddenLoss() {
	lasts := d.ticks(20*beat, 60*beat).span()
	d.afterRest(scenario.Step{Do: "link", Link: &scenario.Quality{Loss: d.share(2, 50)}, For: lasts}, scenario.Step{After: lasts})
}

// brokenReturn brings back the node that is first by priority, and cuts it off before its preempt delay ends.
func (d *drawing) brokenReturn() {
	node, lasts := d.node(), d.ticks(5*beat, 14*beat).span()
	d.Preempt = new(true)
	d.Node = append(d.Node, scenario.Node{ID: node, Settings: scenario.Settings{Priority: new(300)}})
	d.afterRest(scenario.Step{Do: "crash", Nodes: node})
	d.afterRest(scenario.Step{Do: "start", Nodes: node},
		scenario.Step{After: d.ticks(2*beat, 12*beat).span(), Do: "cut", Nodes: node, For: lasts}, scenario.Step{After: lasts})
}
