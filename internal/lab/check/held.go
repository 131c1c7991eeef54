package check

import (
	"github.com/doyen/doyen/internal/lab/sim"
)

// heldSince returns node i and the nodes that have had an unbroken path to it since t: one path, whose
// links and relays all held. A path that came up later does not count, as nobody need have found it.
func (c *Checker) heldSince(i int, t sim.Time) []int {
	if !c.nodeHeld(i, t) {
		return []int{i}
	}
	reached, _ := c.newSearch(c.links.last().value,
		func(i int) bool { return c.nodeHeld(i, t) },
		func(a, b int) bool { return c.linkHeld(a, b, t) }).from(i)
	return reached
}

// nodeHeld reports whether node i has run since t, but for pauses too short to matter.
func (c *Checker) nodeHeld(i int, t sim.Time) bool {
	states := c.nodes[i].state.since(max(t, 0))
	for k, e := range states {
		if e.value != sim.Running && (e.value == sim.Off || k+1 == len(states) || !c.isBlip(e.from, states[k+1].from)) {
			return false
		}
	}
	return true
}

// linkHeld reports whether a link has been firm both ways since t, but for breaks too short to matter.
func (c *Checker) linkHeld(a, b int, t sim.Time) bool {
	if c.fadedSince(a, b, t) {
		return false
	}
	epochs := c.links.since(max(t, 0))
	var before sim.Time
	for k, e := range epochs {
		there, back := e.value.Link(a, b), e.value.Link(b, a)
		if !firm(there) || !firm(back) {
			if k+1 == len(epochs) || !c.isBlip(e.from, epochs[k+1].from) {
				return false
			}
			continue
		}
		// A link that turns slower falls silent for the difference.
		trip := slowest(there) + slowest(back)
		if k > 0 && trip-before > c.pace.beat/2 {
			return false
		}
		before = trip
	}
	return true
}

// isBlip reports whether a break is one that every follower must sit out: it is short, nothing else
// happens near enough to prolong the silence, and no loss can.
func (c *Checker) isBlip(from, to sim.Time) bool {
	if to-from > c.pace.outage() || !c.lossless(from-c.pace.patience) {
		return false
	}
	margin := c.pace.patience + 4*c.pace.delay
	for _, change := range c.changes.since(from - margin) {
		switch at := change.from; {
		case at >= to+margin:
			return true
		case at > from-margin && at != from && at != to:
			return false
		}
	}
	return true
}

// lossless reports whether no link has lost packets by chance since t.
func (c *Checker) lossless(t sim.Time) bool {
	spells := c.lossy.since(t)
	return !c.sim.Congested() && len(spells) == 1 && !spells[0].value
}

// nothingBroke reports whether every node of a set, and every link that one of them had at t, has held
// since. In a dense network it does not try all pairs, and says no.
func (c *Checker) nothingBroke(members []int, t sim.Time) bool {
	network := c.links.at(t)
	if !network.Default().Down {
		return false
	}
	for _, a := range members {
		for b := range c.links.last().value.OwnLinks(a) {
			for _, e := range c.links.since(t) {
				if bothWays(e.value, a, b, works) && (!c.linkHeld(a, b, t) || !c.nodeHeld(b, t)) {
					return false
				}
			}
		}
	}
	return true
}
