package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/doyen/doyen/internal/lab/sim"
)

// audit is the state of the watch on P1.
type audit struct {
	stale    bool // something has happened since the last audit
	troubled bool // some island did not agree then
	blamed   bool // and has been reported, since the last change
	islands  []island
}

// island is a set of running nodes joined by firm links.
type island struct {
	members []int
	around  []int // those, and all that weaker links reach
	region  int   // the same for islands that weaker links join
	inside  []int // each node's region; shared by all islands

	needsLeader bool
	best        int // its best-ranked node that may lead and has not resigned
}

func (c *Checker) islands() []island {
	if c.linksDirty {
		c.recordLinks()
	}
	if c.audit.islands != nil {
		return c.audit.islands
	}
	network := c.links.last().value
	divide := func(is func(sim.Link) bool) [][]int {
		sets, depth := c.newSearch(network, c.running, func(a, b int) bool { return bothWays(network, a, b, is) }).all()
		if depth > 1 || network.Default().Down {
			depth = min(2*depth, len(c.nodes)-1) // the search may have begun in the middle
		}
		c.pace.hops = max(c.pace.hops, depth)
		return sets
	}
	regions, inside := divide(works), slices.Repeat([]int{sim.Nobody}, len(c.nodes))
	for region, members := range regions {
		for _, i := range members {
			inside[i] = region
		}
	}
	c.audit.islands = []island{}
	for _, members := range divide(firm) {
		region := inside[members[0]]
		is := island{members: members, around: regions[region], region: region, inside: inside, best: sim.Nobody}
		c.survey(&is)
		c.audit.islands = append(c.audit.islands, is)
	}
	return c.audit.islands
}

func (c *Checker) survey(is *island) {
	if c.sim.Settings(is.members[0]).Majority && !c.owesLease(is.members) {
		return
	}
	for _, i := range is.members {
		if !c.rankOf(i).eligible || !c.enough(i, is.members) {
			continue
		}
		is.needsLeader = true
		if !c.nodes[i].resigned && (is.best == sim.Nobody || c.rankOf(i).beats(c.rankOf(is.best))) {
			is.best = i
		}
	}
}

// enough reports whether node i may lead a set of nodes that it is one of.
func (c *Checker) enough(i int, members []int) bool {
	settings := c.sim.Settings(i)
	if !settings.Majority {
		return len(members) >= settings.MinIsland
	}
	votes := 0
	for _, member := range members {
		if slices.Contains(settings.Voters, c.id(member)) {
			votes++
		}
	}
	return votes > len(settings.Voters)/2
}

// complaint is why an island has not settled. It is put into words only if it lasts.
type complaint struct {
	promise     Promise
	format      string // takes two ids
	node, other int
}

func (c *Checker) disagreement(is *island) (complaint, bool) {
	const leaderless = "%s names no leader, while others in its island name %s"
	first := is.members[0]
	leader := c.nodes[first].named
	for _, i := range is.members {
		switch named := c.nodes[i].named; {
		case named == leader:
		case c.sim.Settings(i).Majority && !is.needsLeader && (named == sim.Nobody || leader == sim.Nobody):
			// A lease that the island need not hold may come and go.
		case named == sim.Nobody:
			return complaint{Agreement, leaderless, i, leader}, true
		case leader == sim.Nobody:
			return complaint{Agreement, leaderless, first, named}, true
		default:
			return complaint{Agreement, "both %s and %s are named as leader in one island", leader, named}, true
		}
	}
	switch {
	case leader == sim.Nobody:
		return complaint{Agreement, "the island of %s%s has no leader", first, sim.Nobody}, is.needsLeader
	case is.inside[leader] != is.region:
		return complaint{Agreement, "the island of %s names %s, which it cannot reach", first, leader}, true
	case !c.nodes[leader].leads:
		return complaint{Agreement, "the island of %s names %s, which does not lead", first, leader}, true
	case !c.rankOf(leader).eligible || !c.enough(leader, is.around):
		return complaint{Agreement, "the island of %s is led by %s, which may not lead it", first, leader}, true
	}
	return complaint{}, false
}

// unsettled is disagreement, or a leader that a better node has yet to take over from.
func (c *Checker) unsettled(is *island) (complaint, bool) {
	if problem, found := c.disagreement(is); found {
		return problem, true
	}
	leader := c.nodes[is.members[0]].named
	due := c.adaptive && leader != sim.Nobody && is.best != sim.Nobody && len(is.members) == len(is.around) &&
		c.preempts(is.best, c.rankOf(is.best), c.rankOf(leader))
	return complaint{Merge, "%s has not taken over from %s", is.best, leader}, due
}

func (c *Checker) scheduleAudits() {
	var audit func()
	audit = func() {
		if c.audit.stale || c.audit.troubled {
			c.judgeIslands()
		}
		c.sim.At(c.sim.Now()+c.pace.beat, audit)
	}
	c.sim.At(c.sim.Now()+c.pace.beat, audit)
}

// judgeIslands holds each island to the deadline. Under loss a node may doubt its leader now and then,
// so there the deadline also runs from the last time that the island agreed.
func (c *Checker) judgeIslands() {
	now, islands, wasTroubled := c.sim.Now(), c.islands(), c.audit.troubled
	c.audit.stale, c.audit.troubled = false, false
	for k := range islands {
		is := &islands[k]
		witness := &c.nodes[is.members[0]]
		problem, found := c.unsettled(is)
		if !found || !wasTroubled {
			witness.agreedAt = now
		}
		if !found {
			continue
		}
		c.audit.troubled = true
		since := c.changes.last().from
		if now-since > c.Deadline() && !c.lossless(since) {
			since = max(since, witness.agreedAt)
		}
		if now-since > c.Deadline() && !c.audit.blamed {
			c.audit.blamed = true
			c.report(problem.promise, "%s, %v after the last change", c.word(problem), (now - c.changes.last().from).Round(time.Millisecond))
		}
	}
}

func (c *Checker) word(problem complaint) string {
	return fmt.Sprintf(problem.format, c.id(problem.node), c.id(problem.other))
}

func (c *Checker) anyIsland(test func(*island) (complaint, bool)) bool {
	islands := c.islands()
	for k := range islands {
		if _, found := test(&islands[k]); found {
			return true
		}
	}
	return false
}

// Converged reports whether every island agrees on a leader that it can reach, or rightly has none.
func (c *Checker) Converged() bool { return !c.anyIsland(c.disagreement) && !c.anyStranded() }

// anyStranded reports whether some island names a leader that weak links could reach, but do not.
func (c *Checker) anyStranded() bool {
	if !slices.ContainsFunc(c.islands(), func(is island) bool { return len(is.members) < len(is.around) }) {
		return false
	}
	return slices.ContainsFunc(c.Islands(), func(members []int) bool {
		leader := c.nodes[members[0]].named
		return leader != sim.Nobody && !slices.Contains(members, leader)
	})
}

// Settle runs until the islands have converged and no preemption is due, and reports whether they did.
// It gives up when the deadline is missed, or when changes or weak links keep putting it off.
func (c *Checker) Settle() bool {
	const maxDeadlines = 3
	settled := func() bool { return !c.anyIsland(c.unsettled) && !c.anyStranded() }
	c.sim.RunFor(0)
	c.islands()
	c.sim.RunUntil(maxDeadlines*c.Deadline(), func() bool { return settled() || c.audit.blamed })
	return settled()
}

// Islands lists the sets of running nodes that two-way links join. A link that is not firm counts only
// while the nodes at its ends follow one leader.
func (c *Checker) Islands() [][]int {
	c.islands()
	network := c.links.last().value
	sets, _ := c.newSearch(network, c.running, func(a, b int) bool {
		inUse := c.nodes[a].named == c.nodes[b].named && c.nodes[a].named != sim.Nobody
		return bothWays(network, a, b, firm) || inUse && bothWays(network, a, b, works)
	}).all()
	for _, members := range sets {
		slices.Sort(members)
	}
	return sets
}
