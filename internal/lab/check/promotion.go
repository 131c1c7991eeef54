package check

import (
	"slices"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/lab/sim"
)

// judgePromotion is called as node i begins to lead.
func (c *Checker) judgePromotion(i int) {
	if !c.adaptive {
		return
	}
	c.islands()
	if c.sim.Settings(i).Witness {
		c.report(Agreement, "the witness %s leads", c.id(i))
	}
	if !c.judgeRival(i) {
		c.judgeElection(i)
	}
}

// judgeRival reports whether node i has risen beside its own leader, with a path between them that
// never broke. That is a violation unless a relay may have failed: the node then had a new path to find,
// and P2 asks only that the leader stays.
func (c *Checker) judgeRival(i int) bool {
	leader, from, until := c.lastFollowed(i)
	if leader == sim.Nobody || leader == i || !c.nodes[leader].leads || c.nodes[leader].reign.from > from {
		return false
	}
	since := min(until, c.sim.Now()) - c.pace.aftermath()
	held := c.heldSince(leader, since)
	if !slices.Contains(held, i) {
		return false
	}
	switch {
	case c.sim.View(leader).Draining && c.sim.Working(leader):
		c.report(Handover, "%s began to lead while the work of %s was still draining", c.id(i), c.id(leader))
	case c.linkHeld(i, leader, since) || c.nothingBroke(held, since):
		c.report(Stability, "%s began to lead, though it never lost its path to the leader %s", c.id(i), c.id(leader))
	default:
		c.tally.Rivals++
	}
	return true
}

// judgeElection applies P3 if the links are lossless and one instant's change, long after any other,
// caused the election.
func (c *Checker) judgeElection(winner int) {
	trigger := c.changes.last().from
	since := trigger - c.pace.aftermath() - c.pace.census()
	if n := len(c.changes); n > 1 && c.changes[n-2].from > since || !c.lossless(since) {
		return
	}
	if c.nodes[winner].startedAt == trigger {
		since = trigger
	}
	island := c.heldSince(winner, since)
	if c.sim.Settings(winner).Majority && (!c.quorate(winner, island, since) || !c.pace.carriesLease()) {
		return // it may have been elected long before it could win the lease
	}
	former, _, _ := c.lastFollowed(winner)
	if former != sim.Nobody && c.nodes[former].reign.heirNamed {
		return
	}
	for _, i := range island {
		n := &c.nodes[i]
		switch {
		case i == winner:
		case n.leads && n.reign.from < trigger && n.reign.drainAt == election.Never && c.nodes[winner].startedAt == trigger:
			c.report(BestWins, "the newcomer %s began to lead beside %s", c.id(winner), c.id(i))
			return
		case c.outranks(i, winner, since) && c.enough(i, island):
			c.report(BestWins, "%s began to lead, though %s is in its island and ranks higher", c.id(winner), c.id(i))
			return
		}
	}
}

// outranks reports whether node i has been the better choice all the time since t.
func (c *Checker) outranks(i, winner int, t sim.Time) bool {
	for _, e := range c.nodes[i].rank.since(max(t, 0)) {
		if !e.value.eligible || !e.value.beats(c.rankOf(winner)) {
			return false
		}
	}
	return !c.nodes[i].resigned
}
