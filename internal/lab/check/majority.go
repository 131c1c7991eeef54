package check

import (
	"slices"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/lab/sim"
)

// Exclusion is the promise of majority mode: at no instant do two nodes hold the lease, and each new
// lease has a higher token than every earlier one.
const Exclusion Promise = "P6"

// leases is the watch on P6, and on which voters can be expected to vote.
type leases struct {
	holder int // of the newest lease
	token  uint64
	// ableSince is when each node's disk began to take its writes in this run, or Never. A voter that
	// has state writes it as it starts.
	ableSince []sim.Time
	failing   map[int]bool // nodes whose last write failed
}

func (c *Checker) watchLeases() {
	c.leases = leases{holder: sim.Nobody, failing: map[int]bool{}, ableSince: slices.Repeat([]sim.Time{election.Never}, len(c.nodes))}
	if c.sim.Settings(0).Majority {
		c.sim.Observe(sim.Observer{Packet: c.judgeRevival, Change: c.noteDisk})
	}
}

// holds reports whether node i, if asked now, would say that it leads. A paused node has had no chance
// to report a loss, but its clock has run on.
func (c *Checker) holds(i int) bool {
	view := c.sim.View(i)
	return view.Role == election.Leader && (c.running(i) || c.sim.Clock(i) < view.Until)
}

// judgeLease is called as node i reports a lease. Two tenures can only begin to overlap at such a time.
func (c *Checker) judgeLease(i int, token uint64) {
	l := &c.leases
	if l.holder != sim.Nobody && l.holder != i && c.holds(l.holder) {
		c.report(Exclusion, "%s won the lease while %s still held it", c.id(i), c.id(l.holder))
	}
	if token <= l.token {
		c.report(Exclusion, "%s won the lease with token %d, after %s had token %d", c.id(i), token, c.id(l.holder), l.token)
	}
	l.holder, l.token = i, max(l.token, token)
}

// judgeRevival catches a node that wakes and renews a lease that has been replaced, which gives no event.
func (c *Checker) judgeRevival(p sim.Packet) {
	if i := p.From; p.Fate == sim.Sent && i != c.leases.holder && c.nodes[i].leads && c.sim.Clock(i) < c.sim.View(i).Until {
		c.report(Exclusion, "%s still holds a lease, though %s has won a later one", c.id(i), c.id(c.leases.holder))
	}
}

func (c *Checker) noteDisk(change sim.Change) {
	since := election.Never
	switch change.Kind {
	case sim.Written:
		since = min(c.leases.ableSince[change.Node], c.sim.Now())
	case sim.WriteFailed, sim.Started:
	default:
		return
	}
	l, i, failed := &c.leases, change.Node, change.Kind == sim.WriteFailed
	if since != l.ableSince[i] || failed != l.failing[i] {
		l.ableSince[i], l.failing[i] = since, failed
		c.noteChange()
	}
}

// quorate reports whether the members hold a majority of node i's voters, able to vote since t.
func (c *Checker) quorate(i int, members []int, t sim.Time) bool {
	voters, votes := c.sim.Settings(i).Voters, 0
	for _, m := range members {
		if c.leases.ableSince[m] <= t && slices.Contains(voters, c.id(m)) && slices.Contains(c.sim.Settings(m).Voters, c.id(m)) {
			votes++
		}
	}
	return votes > len(voters)/2
}

// owesLease reports whether an island must come to hold the lease, whichever of its nodes is elected.
func (c *Checker) owesLease(members []int) bool {
	return c.pace.carriesLease() && !slices.ContainsFunc(members, func(i int) bool {
		return !c.quorate(i, members, c.sim.Now()) && !c.founds(i, members)
	})
}

// founds reports whether the members are all the voters of a group that has yet to start.
func (c *Checker) founds(i int, members []int) bool {
	return c.leases.token == 0 && !slices.ContainsFunc(c.sim.Settings(i).Voters, func(id string) bool {
		v := c.sim.Index(id)
		return !slices.Contains(members, v) || c.sim.Stored(v) != nil || c.leases.failing[v] || !slices.Contains(c.sim.Settings(v).Voters, id)
	})
}

// mayLapse reports whether P2 lets a leader's lease run out: it was paused, it lacked a majority, or the
// links were too slow or lossy to promise a renewal in time.
func (c *Checker) mayLapse(leader int, since sim.Time) bool {
	return c.pausedSince(leader, since) || !c.quorate(leader, c.heldSince(leader, since), max(since, c.nodes[leader].reign.from)) ||
		!c.pace.carriesLease() || !c.lossless(since) || !c.pace.reroutesInLease() && c.changes.last().from > since
}

// reroutesInLease reports whether the shortest lease leaves time to miss a beat, find a relay, and renew.
func (p *pace) reroutesInLease() bool {
	return p.patience+p.beat+8*p.delay*sim.Time(max(p.hops, 1)) <= p.leastLease
}

// carriesLease reports whether a round trip along the longest path, with the tries that loss calls for,
// fits into half of the shortest lease.
func (p *pace) carriesLease() bool {
	trip := float64(2*p.delay + p.leastLease/16)
	for range max(p.hops, 1) {
		trip /= (1 - p.loss) * (1 - p.loss)
	}
	return trip+float64(2*p.delay)*float64(max(p.hops, 1)-1) < float64(p.leastLease/2)
}
