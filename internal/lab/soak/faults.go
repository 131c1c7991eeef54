package soak

import (
	"slices"

	"github.com/doyen/doyen/internal/lab/check"
	"github.com/doyen/doyen/internal/lab/scenario"
)

// maxLoss is the most independent loss, in percent, that a network has for good.
const maxLoss = 30

// fault draws one step, less its time. If it needs more in the same instant, it adds them itself.
type fault func(*drawing) scenario.Step

var faults = []fault{
	lasting("crash"), lasting("stop"), lasting("pause"), lasting("deafen"), lasting("mute"), lasting("fail"),
	lasting("cut"), once("restart"), once("doubt"),
	(*drawing).cutPair, (*drawing).connect, (*drawing).split, (*drawing).flap, (*drawing).move,
	(*drawing).loss, (*drawing).weakLink, (*drawing).bursts, (*drawing).delay, (*drawing).disorder,
	(*drawing).resign, (*drawing).rerank, (*drawing).drift,
}

// drawTimeline gives each seed a few kinds of fault and a tempo of its own. With all kinds in every seed,
// the violent ones would hide the subtle ones.
func (d *drawing) drawTimeline() {
	var kinds []fault
	for range d.between(1, 6) {
		kinds = append(kinds, oneOf(d, d.faults...))
	}
	end := d.end
	gap := oneOf(d, 6*beat, end/25, end/10, end/5, end*3/10)
	for at := d.ticks(0, 2*gap); at < end; at += d.ticks(0, 2*gap) {
		d.strike(oneOf(d, kinds...), at)
		if d.percent(10) { // a second fault on the heels of the first
			at += d.ticks(0, 3*beat)
			d.strike(oneOf(d, kinds...), min(at, end))
		}
	}
	d.freeze(end.span())
}

func (d *drawing) strike(f fault, at ticks) {
	first := len(d.Steps)
	last := f(d)
	d.Steps = append(d.Steps, last)
	for i := first; i < len(d.Steps); i++ {
		d.Steps[i].At = at.span()
	}
}

// freeze leaves the faults as they stand, or mends them all.
func (d *drawing) freeze(at scenario.Span) {
	d.Steps = append(d.Steps, scenario.Step{At: at})
	if d.percent(50) {
		all := scenario.Names{"all"}
		d.Steps = append(d.Steps, scenario.Step{At: at, Do: "heal"}, scenario.Step{At: at, Do: "resume", Nodes: all}, scenario.Step{At: at, Do: "start", Nodes: all})
	}
}

func (d *drawing) node() scenario.Names { return scenario.Names{oneOf(d, d.Nodes...)} }

func (d *drawing) target() scenario.Names {
	if d.percent(45) {
		return scenario.Names{"leader"}
	}
	return d.node()
}

// length favours the lengths around a follower's patience, where the races are.
func (d *drawing) length() ticks {
	return oneOf(d, d.ticks(5, 78), d.ticks(78, 4*beat), d.ticks(78, 4*beat), d.ticks(4*beat, 25*beat), d.ticks(25*beat, max(25*beat, d.end*6/25)))
}

func (d *drawing) lengthOrForever() scenario.Span {
	if d.percent(12) {
		return ""
	}
	return d.length().span()
}

func (d *drawing) longWhile() scenario.Span { return d.ticks(10*beat, d.end*3/10).span() }

func lasting(action string) fault {
	return func(d *drawing) scenario.Step {
		return scenario.Step{Do: action, Nodes: d.target(), For: d.lengthOrForever()}
	}
}

func once(action string) fault {
	return func(d *drawing) scenario.Step { return scenario.Step{Do: action, Nodes: d.target()} }
}

func (d *drawing) shuffled() scenario.Names {
	nodes := slices.Clone(d.Nodes)
	d.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return nodes
}

func (d *drawing) someNodes(most int) scenario.Names { return d.shuffled()[:d.between(1, most)] }

func (d *drawing) cutPair() scenario.Step {
	return scenario.Step{Do: "cut", Nodes: d.target(), Peers: d.someNodes(len(d.Nodes) - 1), OneWay: d.percent(40), For: d.lengthOrForever()}
}

// thin cuts a full mesh down to a tree in one instant, so every node keeps just one path to the leader.
func (d *drawing) thin() scenario.Step {
	if d.Topology != "full" || len(d.Nodes) < 3 {
		return d.cutPair()
	}
	order, lasts, chain := d.shuffled(), d.longWhile(), d.percent(40)
	var steps []scenario.Step
	for k := 2; k < len(order); k++ {
		parent := k - 1
		if !chain {
			parent = d.IntN(k)
		}
		steps = append(steps, scenario.Step{Do: "cut", Nodes: order[k : k+1], Peers: slices.Concat(order[:parent], order[parent+1:k]), For: lasts})
	}
	d.Steps = append(d.Steps, steps[1:]...)
	return steps[0]
}

// canDiscover reports whether nodes can find a link that is new. Two that know only their first
// neighbours, and have no multicast, would never try it.
func (d *drawing) canDiscover() bool { return d.Peers == nil || d.Multicast }

func (d *drawing) connect() scenario.Step {
	if !d.canDiscover() {
		return d.cutPair()
	}
	return scenario.Step{Do: "connect", Nodes: d.node(), Peers: d.node(), For: d.lengthOrForever()}
}

func (d *drawing) split() scenario.Step {
	var side scenario.Names
	if n := len(d.Nodes); d.percent(50) {
		side = slices.Clone(d.Nodes[:d.between(1, n-1)]) // one piece of a chain, ring or grid
	} else {
		side = d.someNodes(n - 1)
	}
	groups := []scenario.Names{side}
	if half := len(side) / 2; half > 0 && d.percent(25) {
		groups = []scenario.Names{side[:half], side[half:]}
	}
	return scenario.Step{Do: "split", Groups: groups, For: oneOf(d, d.lengthOrForever(), d.longWhile())}
}

func (d *drawing) flap() scenario.Step {
	down, up := d.ticks(20, 8*beat), d.ticks(20, 8*beat)
	step := scenario.Step{Do: oneOf(d, "cut", "cut", "deafen", "mute", "crash", "pause"), Nodes: d.node(), For: down.span(), Every: (down + up).span(), Times: d.between(2, 12)}
	if step.Do == "cut" && d.percent(50) {
		step.Peers = d.target()
	}
	return step
}

func (d *drawing) move() scenario.Step {
	if d.Topology != "radio" || !d.canDiscover() {
		return d.cutPair()
	}
	return scenario.Step{Do: "move", Nodes: d.target(), Place: []float64{float64(d.between(-300, 1300)), float64(d.between(-300, 1300))}, For: d.ticks(beat, 60*beat).span()}
}

// quality changes all links, or those of one node, for a while.
func (d *drawing) quality(q scenario.Quality) scenario.Step {
	step := scenario.Step{Do: "link", Link: &q, For: d.longWhile()}
	if d.percent(40) {
		step.Nodes, step.OneWay = d.target(), d.percent(30)
	}
	return step
}

func (d *drawing) loss() scenario.Step {
	return d.quality(scenario.Quality{Loss: d.share(2, maxLoss)})
}

// heavyLoss goes up to the most that a link may lose and still count.
func (d *drawing) heavyLoss() scenario.Step {
	return d.quality(scenario.Quality{Loss: d.share(maxLoss, check.FirmLoss*100)})
}

// weakLink is one that works, but too badly to count.
func (d *drawing) weakLink() scenario.Step {
	return scenario.Step{Do: "link", Nodes: d.target(), Peers: d.node(), Link: &scenario.Quality{Loss: d.share(55, 98)}, For: d.longWhile()}
}

func (d *drawing) bursts() scenario.Step {
	return d.quality(scenario.Quality{Loss: d.share(2, 20), Burst: d.ticks(10, 2*beat).span()})
}

func (d *drawing) delay() scenario.Step {
	return d.quality(scenario.Quality{Delay: oneOf(d, d.ticks(2, 20), d.ticks(20, beat)).span(), Jitter: d.ticks(0, 10).span()})
}

func (d *drawing) disorder() scenario.Step {
	return d.quality(scenario.Quality{Duplicate: d.share(0, 50), Reorder: d.share(0, 30), Hold: d.ticks(5, beat).span()})
}

func (d *drawing) resign() scenario.Step {
	step := scenario.Step{Do: "resign", Nodes: scenario.Names{"leader"}}
	if d.percent(30) {
		step.Heir = d.node()[0]
	}
	return step
}

func (d *drawing) rerank() scenario.Step {
	return scenario.Step{Do: "priority", Nodes: d.target(), Priority: d.priority()}
}

func (d *drawing) drift() scenario.Step {
	return scenario.Step{Do: "drift", Nodes: d.target(), Drift: new(oneOf(d, -maxDrift, maxDrift))}
}
