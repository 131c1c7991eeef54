package soak

import (
	"fmt"
	"slices"
	"time"

	"github.com/doyen/doyen/internal/lab/scenario"
)

// A trait is something that real groups have. It edits a group that has been drawn, and may add steps.
type trait func(*field)

var traits = []trait{
	(*field).narrowChannel, (*field).narrowChannel, (*field).slowHosts, (*field).standingLoss, (*field).standingLoss,
	(*field).unequalSettings, (*field).unequalSettings, (*field).absentPeers, (*field).passersBy,
	(*field).clone, (*field).renumbering, (*field).keyRotation, (*field).interruptions,
}

// field is a drawing with traits.
type field struct {
	*drawing
	own       []episode      // which the traits call for
	outsiders scenario.Names // nodes that no fault is aimed at
	renumbers bool
}

// DrawField makes the scenario that a seed stands for, with one or two traits of real groups. Large
// groups and long runs cost a hundred times as much, so few seeds have them.
func DrawField(seed uint64) *scenario.Scenario { return drawField(seed, "") }

// DrawFieldMajority is [DrawField] in majority mode.
func DrawFieldMajority(seed uint64) *scenario.Scenario { return drawField(seed, "majority") }

func drawField(seed uint64, mode string) *scenario.Scenario {
	f := &field{drawing: newDrawing(seed)}
	f.Mode = mode
	switch {
	case seed%2000 == 200:
		f.drawCrowd(f.between(513, 540))
	case seed%500 == 100:
		f.drawCrowd(f.between(201, 230))
	case seed%250 == 50:
		f.drawGroup(f.between(3, 5))
		f.drawEpisodes(20, episodes)
		f.Steps = append(f.Steps, scenario.Step{After: (20_000 * beat).span()})
		f.drawEpisodes(3, episodes)
	default:
		f.drawTraits()
	}
	f.Nodes = append(f.Nodes, f.outsiders...)
	return f.finish()
}

func (f *field) drawCrowd(n int) {
	f.drawNetwork(n)
	f.Topology, f.Peers, f.Link = "full", nil, nil
	if f.percent(40) {
		f.Topology, f.Peers = "radio", scenario.Names{"neighbours"}
	}
	if f.Mode != "" {
		f.Voters = f.shuffled()[:5]
	}
	f.afterRest(scenario.Step{Do: oneOf(f.drawing, "crash", "cut", "stop"), Nodes: theLeader})
}

func (f *field) drawTraits() {
	f.drawGroup(max(f.smallSize(), oneOf(f.drawing, 2, 3)))
	for _, k := range f.Perm(len(traits))[:f.between(1, 2)] {
		traits[k](f)
	}
	if f.own == nil && f.outsiders == nil && f.percent(30) {
		f.end = 150 * beat
		f.drawTimeline()
		return
	}
	all := f.own
	for range f.between(1, 3) {
		all = append(all, oneOf(f.drawing, episodes...))
	}
	f.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for _, e := range all {
		e(f.drawing)
	}
}

// load is the percentage of a beat that a packet to and from every node takes. Now and then it is too much.
func (f *field) load() int {
	return oneOf(f.drawing, f.between(2, 20), f.between(20, 50), f.between(20, 50), f.between(50, 120))
}

func (f *field) narrowChannel() {
	const bitsInPacket = 1250
	f.Heartbeat = "500ms"
	f.Bitrate = 2 * (len(f.Nodes) - 1) * bitsInPacket * 2 * 100 / f.load()
}

func (f *field) slowHosts() {
	f.Cost = scenario.Beats(float64(100*f.load()/max(len(f.Nodes)-1, 2)) / 10_000)
}

func (f *field) standingLoss() {
	if f.Link == nil {
		f.Link = new(scenario.Quality)
	}
	f.Link.Loss = f.share(10, 50)
}

func (f *field) unequalSettings() {
	f.forSome(40, 40, func(s *scenario.Settings) {
		s.Heartbeat = scenario.Span((time.Duration(f.between(40, 100)) * time.Millisecond).String())
	})
	f.forSome(50, 50, func(s *scenario.Settings) { s.Patience = f.ticks(2*beat, 10*beat).span() })
	f.forSome(50, 50, func(s *scenario.Settings) { s.Preempt, s.Priority = new(f.percent(70)), f.priority() })
	f.forSome(50, 50, func(s *scenario.Settings) { s.PreemptDelay = f.ticks(5*beat, 40*beat).span() })
	f.forSome(50, 50, func(s *scenario.Settings) { s.Drain = f.ticks(0, 12*beat).span() })
	f.forSome(30, 50, func(s *scenario.Settings) {
		if f.Mode == "" {
			s.MinIsland = new(f.between(1, 3))
		} else {
			s.Lease = f.ticks(6*beat, 30*beat).span()
		}
	})
}

// addOutsiders adds nodes that are off at the start, on a network where they need no place.
func (f *field) addOutsiders(count int, settings scenario.Settings) scenario.Names {
	if f.Topology != "full" {
		f.Topology, f.Peers = "full", nil
	}
	first := len(f.outsiders)
	for k := range count {
		f.outsiders = append(f.outsiders, fmt.Sprintf("m%03d", first+k))
	}
	added := slices.Clone(f.outsiders[first:])
	settings.Start = "never"
	f.Node = append(f.Node, scenario.Node{ID: added, Settings: settings})
	return added
}

func (f *field) absentPeers() {
	f.addOutsiders(oneOf(f.drawing, 1, f.between(2, 10), f.between(10, 60)), scenario.Settings{})
}

// passersBy are ids that nobody lists. They come, and go for good.
func (f *field) passersBy() {
	const batch = 4
	ids := f.addOutsiders(batch*oneOf(f.drawing, 1, 3, f.between(3, 15)), scenario.Settings{Priority: new(1)})
	f.Peers = f.members()
	for k, some := range slices.Collect(slices.Chunk(ids, batch)) {
		f.Steps = append(f.Steps,
			scenario.Step{Rest: k == 0, Do: "start", Nodes: some},
			scenario.Step{After: f.ticks(3*beat, 8*beat).span(), Do: oneOf(f.drawing, "crash", "stop"), Nodes: some})
	}
}

func (f *field) clone() {
	if f.Mode != "" {
		f.renumbering() // P6 assumes that ids are unique
		return
	}
	twin := f.addOutsiders(1, scenario.Settings{CloneOf: f.node()[0]})
	f.own = append(f.own, func(d *drawing) {
		d.afterRest(scenario.Step{Do: "start", Nodes: twin}, scenario.Step{After: d.ticks(5*beat, 80*beat).span(), Do: "crash", Nodes: twin})
	})
}

// renumbering moves only one node, as two that had both moved could not find each other.
func (f *field) renumbering() {
	if f.renumbers {
		return
	}
	f.renumbers = true
	node := f.node()
	f.own = append(f.own, func(d *drawing) {
		if move := (scenario.Step{Do: "renumber", Nodes: node}); d.percent(50) {
			d.afterRest(move)
		} else {
			d.afterRest(scenario.Step{Do: "crash", Nodes: node}, move, scenario.Step{After: d.length().span(), Do: "start", Nodes: node})
		}
	})
}

// keyRotation takes each node in turn through each of the three steps. Nothing at all should come of it.
func (f *field) keyRotation() {
	f.own = append(f.own, func(d *drawing) {
		for _, keys := range [][]int{{1, 2}, {2, 1}, {2}} {
			d.Steps = append(d.Steps, scenario.Step{After: (5 * beat).span()})
			for _, id := range slices.Concat(d.shuffled(), f.outsiders) {
				d.Steps = append(d.Steps, scenario.Step{After: d.ticks(0, beat).span(), Do: "keys", Nodes: scenario.Names{id}, Keys: keys})
			}
		}
	})
}

func (f *field) interruptions() {
	interrupt := func(d *drawing) {
		if d.percent(30) { // so that the burst may be a handover
			d.afterRest(scenario.Step{Do: "interrupt", Nodes: theLeader}, d.resign())
		} else {
			d.afterRest(scenario.Step{Do: "interrupt", Nodes: d.likelyLeader()})
		}
		d.Steps = append(d.Steps, scenario.Step{After: (3 * beat).span()})
		d.afterRest(scenario.Step{Do: "start", Nodes: d.members()})
	}
	f.own = append(f.own, interrupt, interrupt)
}
