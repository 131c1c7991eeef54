package soak

import (
	"math/rand/v2"
	"slices"

	"github.com/doyen/doyen/internal/lab/check"
	"github.com/doyen/doyen/internal/lab/scenario"
)

// DrawMixed makes the scenario that a seed stands for in a group of two releases. Seeds take four kinds in
// turn: faults and a rolling upgrade, each in both modes.
func DrawMixed(seed uint64) *scenario.Scenario {
	switch seed % 4 {
	case 0:
		return mix(seed, Draw(seed))
	case 1:
		return mix(seed, spareDisks(DrawMajority(seed)))
	}
	return drawUpgrade(seed, seed%4 == 3)
}

// spareDisks keeps to what the previous release assumes for P6: only one fixed minority of every list of
// voters loses its disks. The other nodes merely crash.
func spareDisks(s *scenario.Scenario) *scenario.Scenario {
	fewest := len(s.Voters)
	for _, step := range s.Steps {
		if step.Voters != nil {
			fewest = min(fewest, len(step.Voters))
		}
	}
	fragile := s.Voters[:max(fewest-1, 0)/2]
	spared := func(id string) bool { return !slices.Contains(fragile, id) }
	for i, step := range s.Steps {
		if (step.Do == "wipe" || step.Do == "forget") && slices.ContainsFunc(step.Nodes, spared) {
			s.Steps[i].Do = "crash"
		}
	}
	return s
}

// mix draws a release for each node, so that both occur, and upgrades some amid the faults.
func mix(seed uint64, s *scenario.Scenario) *scenario.Scenario {
	d := &drawing{Rand: rand.New(rand.NewPCG(seed, 0)), Scenario: s}
	for _, id := range d.someNodes(len(d.Nodes) - 1) {
		node := scenario.Names{id}
		d.Node = append(d.Node, scenario.Node{ID: node, Settings: scenario.Settings{Release: scenario.Previous}})
		if d.percent(25) {
			d.interject(scenario.Step{Do: "upgrade", Nodes: node, For: d.length().span()})
		}
	}
	// These two reach the tripwire and the spent token.
	harsher := map[string]string{"crash": "kill", "pause": "stall"}
	for i, step := range d.Steps {
		if action, has := harsher[step.Do]; has && d.percent(30) {
			d.Steps[i].Do = action
		}
	}
	return s
}

// drawUpgrade upgrades each node in turn, in any order, on a network that no one node's absence splits.
func drawUpgrade(seed uint64, majority bool) *scenario.Scenario {
	const longestDrain = 12 * beat
	d := newDrawing(seed)
	d.Release, d.Planned = scenario.Previous, true
	n := oneOf(d, 2, 3, 3, 4, 5, d.between(3, 16))
	if majority {
		d.Mode, n = "majority", min(max(n, 3), 9)
	}
	d.drawNetwork(n)
	d.Topology, d.Peers, d.Link = "full", nil, nil
	if majority {
		d.Voters = d.Nodes
	}
	// A lease may lapse while a ring finds its way round the gap.
	if !majority && d.percent(25) {
		d.Topology = "ring"
	}
	if d.percent(30) {
		d.Link = &scenario.Quality{Delay: d.ticks(1, 10).span(), Loss: oneOf(d, "", d.share(1, 5))}
	}
	if d.percent(50) {
		d.Drain = d.ticks(0, longestDrain).span()
	}
	d.forSome(40, 60, func(s *scenario.Settings) { s.Priority = d.priority() })
	d.Steps = []scenario.Step{{At: (100 * beat).span()}}
	for _, id := range d.shuffled() {
		d.Steps = append(d.Steps,
			scenario.Step{Do: "upgrade", Nodes: scenario.Names{id}, For: d.ticks(beat/10, oneOf(d, beat, 10*beat)).span()},
			d.rest())
		// The upgrades alone would never have a leader of the current release hand over.
		if d.percent(30) {
			d.Steps = append(d.Steps, scenario.Step{Do: "stop", Nodes: scenario.Names{"leader"}, For: (2 * longestDrain).span()}, d.rest())
		}
	}
	return d.finish()
}

// rest lets a node that was stopped come back and be counted.
func (d *drawing) rest() scenario.Step { return scenario.Step{After: d.ticks(70*beat, 90*beat).span()} }

// inherited reports whether a seed breaks the same promise with every node on the previous release. Then
// the fault is that release's own, and no later one can mend it. The draws keep to what that release
// assumes for P6, so a breach of that is never excused.
func (s Soak) inherited(seed uint64, promise check.Promise) bool {
	if promise == check.Exclusion || promise == check.SeatExclusion {
		return false
	}
	old := s.Scenario(seed)
	old.Release = scenario.Previous
	for i := range old.Steps {
		if old.Steps[i].Do == "upgrade" {
			old.Steps[i].Release = scenario.Previous
		}
	}
	s.Trace = nil
	_, violation, err := s.try(old)
	return err == nil && violation != nil && violation.Promise == promise
}
