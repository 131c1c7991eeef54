package stage

// story is a series of faults. The first is the one that is measured.
type story struct {
	Name  string            `json:"name"`
	Title string            `json:"title"`
	fit   func(Setup) Setup // if not nil, turns a setup into one that the story makes sense on
	acts  []act
}

// act is one fault and what to watch for. Leader is who led when the story began.
type act struct {
	caption string
	do      func(t *take, leader int)
}

func heal(t *take, _ int) { t.rewire("The links are restored", all) }

var stories = []story{
	{"kill", "Kill the leader", nil, []act{{
		"The leader dies without a word. Watch the others miss its heartbeats and find a successor.",
		func(t *take, leader int) { t.kill(leader) },
	}}},

	{"upper", "Lose the upper tier", withTiers, []act{{
		"The lowest tier has lost every link to the tiers above, and has to manage alone.",
		func(t *take, _ int) {
			t.rewire("The lowest tier is cut off", func(a, b int) bool { return (t.setup.tier(a) == 0) == (t.setup.tier(b) == 0) })
		},
	}, {"The links are back. Watch the upper tier lead everyone again.", heal}}},

	{"split", "Split and heal", nil, []act{{
		"The network splits in two, and one side is left without the leader.",
		func(t *take, _ int) {
			edge := max((t.setup.Size-1)/2, 1)
			t.rewire("The network splits", func(a, b int) bool { return (a < edge) == (b < edge) })
		},
	}, {"The two sides meet again, and only one leader can stay.", heal}}},

	{"chain", "A chain", flat, []act{{
		"Each node now hears only its two neighbours. Does word of the leader still reach the far end?",
		func(t *take, _ int) {
			t.rewire("Only a chain of links is left", func(a, b int) bool { return a == b+1 || b == a+1 })
		},
	}, {
		"The leader dies. A successor has to be found hop by hop.",
		func(t *take, leader int) { t.kill(leader) },
	}}},

	{"deaf", "A deaf leader", nil, []act{{
		"The leader still sends heartbeats, but hears nothing. Do the others notice that it is no use to them?",
		func(t *take, leader int) {
			t.rewire(t.id(leader)+" goes deaf", func(_, to int) bool { return to != leader })
		},
	}, {"The old leader can hear again, and only one leader can stay.", heal}}},
}

func withTiers(s Setup) Setup {
	if !s.tiered() {
		s.Shape = Tiers
	}
	return s
}

func flat(s Setup) Setup {
	s.Shape = Flat
	return s
}
