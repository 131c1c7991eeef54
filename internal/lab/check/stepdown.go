package check

import (
	"fmt"
	"slices"

	"github.com/doyen/doyen/internal/lab/sim"
)

// judgeStepDown is called as a running leader ceases to lead, and names successor or nobody.
func (c *Checker) judgeStepDown(leader, successor int) {
	if !c.adaptive {
		return
	}
	c.islands()
	cause, verdict := c.unplannedCause(leader, successor)
	if verdict.excused() {
		c.tally.Excused[cause]++
		return
	}
	cause, planned := c.plannedCause(leader)
	switch {
	case !planned:
		c.report(verdict.promise, "%s (it says: %s)", verdict.text, c.sim.View(leader).Reason)
	case c.sim.Working(leader):
		c.report(Handover, "%s gave up the lead (%s) before its work had drained", c.id(leader), cause)
	default:
		c.tally.Excused[cause]++
	}
}

// verdict is a violation, or the zero value.
type verdict struct {
	promise Promise
	text    string
}

func (v verdict) excused() bool { return v.promise == "" }

func broken(promise Promise, format string, args ...any) verdict {
	return verdict{promise, fmt.Sprintf(format, args...)}
}

func (c *Checker) plannedCause(leader int) (Cause, bool) {
	n := &c.nodes[leader]
	decided := min(n.reign.drainAt, c.sim.Now())
	if n.leaving {
		return Stop, true
	}
	for r := range n.rank.between(max(n.reign.from, decided-c.pace.beat), c.sim.Now()) {
		if !r.eligible {
			return Resignation, true
		}
	}
	if n.resigned {
		return Resignation, true
	}
	return Preemption, c.preempted(leader, decided)
}

// preempts reports whether node i, at one rank, takes over from a leader of the other.
func (c *Checker) preempts(i int, its, leaders rank) bool {
	return its.eligible && (its.tier > leaders.tier ||
		its.tier == leaders.tier && its.priority > leaders.priority && c.sim.Settings(i).Preempt)
}

// preempted reports whether, at the given time, some node had the rank and had been present for long
// enough to take over.
func (c *Checker) preempted(leader int, at sim.Time) bool {
	contact := c.contactForDelay(leader, at)
	for i := range c.nodes {
		for its := range c.nodes[i].rank.between(at-c.pace.census(), at) {
			for leaders := range c.nodes[leader].rank.between(at-c.pace.beat, at) {
				if i != leader && c.preempts(i, its, leaders) && c.stayed(contact, leader, i, at) {
					return true
				}
			}
		}
	}
	return false
}

func (c *Checker) contactForDelay(leader int, at sim.Time) touch {
	return c.touchSince(leader, at-c.pace.preemptDelay-c.pace.census())
}

// stayed reports whether node i had been in touch with a leader for the preempt delay, with no break
// so long that the leader must have noticed.
func (c *Checker) stayed(contact touch, leader, i int, at sim.Time) bool {
	delay := min(c.sim.Settings(leader).PreemptDelay, c.sim.Settings(i).PreemptDelay)
	return !contact.apart(i, c.pace.census(), at-delay+slack(delay)+c.pace.delay, at)
}

// slack is how far two clocks may disagree over a span.
func slack(span sim.Time) sim.Time { return span / 40 }

// unplannedCause looks for what forced a leader out: too few nodes, or another leader.
func (c *Checker) unplannedCause(leader, successor int) (Cause, verdict) {
	now := c.sim.Now()
	worst := broken(Stability, "%s stopped leading, with no cause and no other leader in touch", c.id(leader))
	if successor != sim.Nobody {
		worst = broken(Stability, "%s gave way to %s, which has not led lately or is out of touch", c.id(leader), c.id(successor))
	}
	lately := now - c.pace.aftermath()
	contact := c.touchSince(leader, lately-c.pace.census())
	for rival := range c.nodes {
		// No rival excuses the holder of a lease.
		if rival == leader || c.sim.Settings(leader).Majority || successor != sim.Nobody && rival != successor {
			continue
		}
		if !c.ledSince(rival, max(lately, c.nodes[leader].reign.from)) || !c.heardOf(rival, contact) {
			continue
		}
		cause, v := c.judgeMerge(leader, rival, contact)
		if v.excused() {
			c.tally.Merges++
			return cause, v
		}
		worst = v
	}
	if c.tooFew(leader) {
		return TooFew, verdict{}
	}
	return 0, worst
}

// heardOf reports whether any node that was in touch named the rival meanwhile.
func (c *Checker) heardOf(rival int, contact touch) bool {
	for i := range c.nodes {
		if _, ever := contact.met(i); ever && slices.Contains(slices.Collect(c.nodes[i].follows.between(contact[0].from, c.sim.Now())), rival) {
			return true
		}
	}
	return false
}

func (c *Checker) tooFew(leader int) bool {
	since := c.sim.Now() - c.pace.aftermath() - c.pace.census()
	if c.sim.Settings(leader).Majority {
		return c.mayLapse(leader, since)
	}
	return !c.enough(leader, c.heldSince(leader, since))
}

// judgeMerge decides whether P5 lets a leader give way to a rival.
func (c *Checker) judgeMerge(leader, rival int, contact touch) (Cause, verdict) {
	now, mine, theirs := c.sim.Now(), c.nodes[leader].reign, c.nodes[rival].reign
	switch tier, rivalTier := c.rankOf(leader).tier, c.rankOf(rival).tier; {
	case c.pausedSince(leader, now-c.pace.aftermath()):
		return Pause, verdict{}
	case rivalTier < tier:
		return 0, broken(Merge, "%s gave way to %s of a lower tier", c.id(leader), c.id(rival))
	case rivalTier > tier && !c.stayed(c.contactForDelay(leader, now), leader, rival, now):
		return 0, broken(Merge, "%s gave way to %s of a higher tier before their link had held for the preempt delay", c.id(leader), c.id(rival))
	case rivalTier > tier:
		return HigherTier, verdict{}
	}
	// Sizes are taken from before the meeting, because nodes change sides as it goes on.
	met, _ := contact.met(rival)
	if met <= contact[0].from {
		met = 0 // longer ago than that
	}
	met = max(met, mine.from, theirs.from)
	core := c.core(leader, met)
	if slices.Contains(core, rival) {
		return 0, broken(Stability, "%s gave way to its follower %s, though the path between them never broke", c.id(leader), c.id(rival))
	}
	most := c.mostFollowers(rival, core, met)
	junior := theirs.from-mine.from > c.pace.spread()+slack(now-mine.from)
	if most < len(core) || most == len(core) && junior {
		return 0, broken(Merge, "%s, the leader of at least %d since %v, gave way to %s, the leader of at most %d since %v",
			c.id(leader), len(core), mine.from, c.id(rival), most, theirs.from)
	}
	return LargerIsland, verdict{}
}

func (c *Checker) pausedSince(i int, t sim.Time) bool {
	return !c.nodeHeld(i, max(t, c.nodes[i].startedAt))
}

// core is a leader and the followers that it must have counted by the time of a meeting: they had
// followed it for long enough, and their paths to it have held ever since.
func (c *Checker) core(leader int, met sim.Time) []int {
	counted := met - c.pace.census()
	return slices.DeleteFunc(c.heldSince(leader, min(counted, met-c.pace.aftermath())), func(i int) bool {
		if i == leader {
			return false
		}
		for named := range c.nodes[i].follows.between(counted, met-1) {
			if named != leader && named != sim.Nobody {
				return true
			}
		}
		return c.nodes[i].follows.at(counted) != leader || c.nodes[leader].reign.from > counted
	})
}

// mostFollowers is the most that a rival can have counted: itself, and all outside core that have been
// in touch with it since shortly before the meeting.
func (c *Checker) mostFollowers(rival int, core []int, met sim.Time) int {
	contact, taken, most := c.touchSince(rival, met-c.pace.census()), c.setOf(core), 0
	for i := range c.nodes {
		if _, ever := contact.met(i); i == rival || ever && !taken[i] {
			most++
		}
	}
	return most
}
