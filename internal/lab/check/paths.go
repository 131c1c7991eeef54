package check

import (
	"iter"
	"slices"

	"github.com/doyen/doyen/internal/lab/sim"
)

// FirmLoss is the most that a link may lose, each way, and still count as one in the promises. Nodes
// may use a weaker link, but need not.
const FirmLoss = 0.5

func works(l sim.Link) bool { return !l.Down && l.Loss < 1 }

func firm(l sim.Link) bool { return !l.Down && l.Loss <= FirmLoss }

func bothWays(n *sim.Network, a, b int, is func(sim.Link) bool) bool {
	return is(n.Link(a, b)) && is(n.Link(b, a))
}

func eitherWay(n *sim.Network, a, b int, is func(sim.Link) bool) bool {
	return is(n.Link(a, b)) || is(n.Link(b, a))
}

// ways is [bothWays] or [eitherWay].
type ways func(n *sim.Network, a, b int, is func(sim.Link) bool) bool

// allLinks yields the default link and every other.
func (c *Checker) allLinks(n *sim.Network) iter.Seq[sim.Link] {
	return func(yield func(sim.Link) bool) {
		if !yield(n.Default()) {
			return
		}
		for a := range c.nodes {
			for b := range n.OwnLinks(a) {
				if !yield(n.Link(a, b)) {
					return
				}
			}
		}
	}
}

// search finds connected sets, breadth first. In a dense network it tries only the nodes that it has
// not reached, so a full mesh costs one try for each node.
type search struct {
	network *sim.Network
	joined  func(a, b int) bool
	open    []bool // may be entered, and has not been
	rest    []int  // holds at least the open nodes
}

func (c *Checker) newSearch(network *sim.Network, present func(int) bool, joined func(a, b int) bool) *search {
	s := &search{network: network, joined: joined, open: make([]bool, len(c.nodes))}
	for i := range c.nodes {
		if s.open[i] = present(i); s.open[i] {
			s.rest = append(s.rest, i)
		}
	}
	return s
}

// from returns start and the open nodes that it reaches, and how many hops the farthest is away.
func (s *search) from(start int) (reached []int, depth int) {
	reached = []int{start}
	s.open[start] = false
	enter := func(a, b int) bool {
		if s.open[b] && s.joined(a, b) {
			s.open[b], reached = false, append(reached, b)
		}
		return !s.open[b]
	}
	for next, levelEnd := 0, 1; next < len(reached); next++ {
		if next == levelEnd {
			depth, levelEnd = depth+1, len(reached)
		}
		a := reached[next]
		if !s.network.Default().Down {
			s.rest = slices.DeleteFunc(s.rest, func(b int) bool { return enter(a, b) })
			continue
		}
		for b := range s.network.OwnLinks(a) {
			enter(a, b)
		}
	}
	return reached, depth
}

// all divides the open nodes into connected sets.
func (s *search) all() (sets [][]int, depth int) {
	for i := range s.open {
		if s.open[i] {
			set, d := s.from(i)
			sets, depth = append(sets, set), max(depth, d)
		}
	}
	return sets, depth
}

// set is a set of nodes.
type set []bool

func (c *Checker) setOf(members []int) set {
	s := make(set, len(c.nodes))
	for _, i := range members {
		s[i] = true
	}
	return s
}

// inTouch returns the nodes that could talk with node i at time t, over any links that worked both ways.
func (c *Checker) inTouch(i int, t sim.Time) []int { return c.reach(i, t, bothWays) }

func (c *Checker) reach(i int, t sim.Time, joined ways) []int {
	network := c.links.at(t)
	awake := func(i int) bool { return c.nodes[i].state.at(t) == sim.Running }
	if !awake(i) {
		return nil
	}
	reached, _ := c.newSearch(network, awake, func(a, b int) bool { return joined(network, a, b, works) }).from(i)
	return reached
}

// touch is who could talk with one node, over time.
type touch log[set]

// touchSince follows who could talk with node i from time t on.
func (c *Checker) touchSince(i int, t sim.Time, joined ways) touch {
	var history touch
	for _, change := range c.changes.since(t) {
		at := max(change.from, t)
		history = append(history, entry[set]{at, c.setOf(c.reach(i, at, joined))})
	}
	return history
}

// met is when the latest spell of contact with node i began.
func (t touch) met(i int) (at sim.Time, ever bool) {
	for k, e := range t {
		if e.value[i] && (k == 0 || !t[k-1].value[i]) {
			at, ever = e.from, true
		}
	}
	return at, ever
}

// apart reports whether contact with node i broke for at least length, at a stretch that ended after
// the given time and is cut off at now.
func (t touch) apart(i int, length, after, now sim.Time) bool {
	var broke sim.Time
	for k, e := range t {
		if e.value[i] || e.from >= now {
			continue
		}
		if k == 0 || t[k-1].value[i] {
			broke = e.from
		}
		end := now
		if k+1 < len(t) {
			end = min(t[k+1].from, now)
		}
		if end > after && end-broke >= length {
			return true
		}
	}
	return false
}
