package mesh

import (
	"fmt"
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/handover"
	"github.com/doyen/doyen/internal/election/mesh/members"
	"github.com/doyen/doyen/internal/election/mesh/merge"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
)

// reign is the state of a leader, which ends with it.
type reign struct {
	since      election.Time
	beatAt     election.Time // of the next routine beat
	sentAt     election.Time // of the last beat of any kind
	reportsBy  election.Time // until then, a count below the inherited one may only lack reports
	shortSince election.Time // the island has been below the minimum since then

	contest  merge.Contest
	handover handover.Plan
}

// takeOver leads with no inquiry, as the old leader named this node and is known to have gone. If the island
// may be too small, it must be counted first.
func (n *node) takeOver(how string, known int) {
	switch {
	case !n.mayStand():
	case n.bigEnough(known):
		n.beginReign(how, n.inheritance(n.expected()))
	default:
		n.turn.at = n.now
	}
}

// inheritance is the last leader's knowledge of the island.
func (n *node) inheritance(size int) claim.Claim {
	c := claim.Claim{Size: max(size, 1), Depth: n.claim.Depth, Lag: n.claim.Lag}
	c.Succeeds = n.claim.Mark
	copy(c.Successors[:], slices.DeleteFunc(slices.Clone(n.claim.Successors[:]), func(id string) bool { return id == n.ID }))
	return c
}

// beginReign makes c this node's claim, and sends its first beat to everybody.
func (n *node) beginReign(how string, c claim.Claim) {
	copies := timing.Copies(n.loss(n.uplink.Parent))
	if n.claim.Boot != 0 && n.uplink.Hops > 1 {
		n.owe(n.uplink.Parent)
	}
	n.endInquiry()
	everybody := n.everybody()
	n.term = min(n.term+1, message.MaxCounter)
	n.meter.Inherit(n.now, n.claim.Cost)
	c.Cost = n.claim.Cost
	c.Boot, c.Phase, c.Term, c.Cause, c.Beat, c.Meta = n.Boot, claim.Reigning, n.term, n.claim.Cause, n.Beat, n.Meta
	n.state, n.claim, n.fitness.resigned = leading, c, false
	n.setPace()
	overdue := n.pace.Overdue(n.load(), election.Link{RoundTrip: c.Lag})
	n.reign = reign{since: n.now, beatAt: n.now + n.Beat, reportsBy: n.now + overdue, shortSince: never}
	n.reporter = members.Reporter{}
	n.children.Inherit(n.now + overdue)
	for _, peer := range everybody {
		if n.owe(peer); n.discovery.Linked(peer) {
			n.children.Feed(peer, n.now+overdue)
		}
	}
	n.story.then(how)

	n.advance()
	if !n.pace.Wide() {
		n.net.Multicast(message.Heartbeat, n.heartbeat(0, 0))
	}
	copies = max(timing.Fit(n.pace.Slack(), n.pace.Price(len(everybody))/2+1, copies), 1)
	for range copies {
		n.relay(false)
	}
}

// advance makes the next beat.
func (n *node) advance() {
	c := &n.claim
	n.seq++
	if c.Seq = n.seq; n.meter.Measured() {
		c.Cost = n.pace.NotableCost()
	}
	if n.reign.contest.Key(n.now).Tally == 0 { // the rank breaks a tie between keys, so it is frozen with them
		c.Rank = n.rank()
	}
	c.Key, c.Census = n.reign.contest.Key(n.now), n.reign.contest.Census()
	n.reign.sentAt = n.now
	if n.Lease != nil {
		n.informLease()
		c.Request, c.Holding = n.Lease.Request(n.now, c.Request[:0]), n.holdsLease()
	}
}

// publish sends a beat that describes the island as it now is.
func (n *node) publish(island members.Summary) {
	c := &n.claim
	// A leader that has gone deaf loses its children one by one, which says nothing about them.
	if hears := n.hearsIsland(); n.hasReports(island) && (hears || island.Size >= c.Size || island.Size == 1) {
		c.Size, c.Depth, c.Lag = island.Size, island.Depth, island.Lag
		for i := 0; i < claim.Line && hears; i++ {
			c.Successors[i] = island.Best[i].ID
		}
	}
	n.advance()
	n.relay(true)
	n.net.Multicast(message.Heartbeat, n.heartbeat(0, 0))
}

func (n *node) hasReports(island members.Summary) bool {
	if island.Size >= n.claim.Size {
		n.reign.reportsBy = min(n.reign.reportsBy, n.pace.Lagged(n.now))
	}
	return n.pace.Lagged(n.now) >= n.reign.reportsBy
}

func (n *node) hearsIsland() bool { return n.now-n.heardAt < n.pace.Grace()-n.pace.Beat }

// lead sends the routine beat.
func (n *node) lead() election.Time {
	r := &n.reign
	if n.state != leading {
		return never
	}
	if n.now < r.beatAt {
		return r.beatAt
	}
	n.claim.Beat = n.affordableBeat()
	n.setPace()
	if r.beatAt += n.claim.Beat; r.beatAt <= n.now+n.pace.Slack() {
		r.beatAt = n.now + n.claim.Beat
	}
	n.expireMembers()
	island := n.subtree()
	if n.isTooSmall(island) {
		n.retire(claim.TooSmall, "", fmt.Sprintf("the island has %d of the %d nodes that it needs", island.Size, n.MinIsland))
		return n.turn.at
	}
	r.contest.Close(n.now, island.Tally, island.Size)
	r.handover.Challenge(n.now, n.rank(), &island, n.pace.Circuit(island.Lag))
	n.publish(island)
	return r.beatAt
}

// affordableBeat is the configured beat, unless that would fill the channel.
func (n *node) affordableBeat() time.Duration {
	limit := message.MaxBeat
	if n.Lease != nil {
		limit = n.MaxBeat
	}
	t := n.traffic(n.claim.Size)
	t.Children, t.Multicast, t.Lease = n.members.Len(), n.children.Multicast(), n.Lease != nil
	return n.pace.NextBeat(n.Beat, limit, t)
}

func (n *node) traffic(size int) timing.Traffic {
	return timing.Traffic{Followers: size - 1, Airtime: n.meter.Airtime(), Unmeasured: !n.meter.Measured()}
}

// isTooSmall waits for as long as a branch may be looking for a new parent.
func (n *node) isTooSmall(island members.Summary) bool {
	r := &n.reign
	if n.bigEnough(island.Size) {
		r.shortSince = never
		return false
	}
	r.shortSince = min(r.shortSince, n.now)
	// A new leader has no reports to judge by, so the link to its predecessor shows whether they may be lost.
	unheard := n.pace.Overdue(0, election.Link{LossIn: n.loss(n.uplink.Parent)})
	return n.now-r.shortSince >= n.patience()+max(n.pace.Regraft(n.claim.Lag), unheard)
}

// reviewIsland acts on reports between beats. A stale first successor would make the next failover slow.
func (n *node) reviewIsland() {
	island := n.subtree()
	if n.reign.contest.Close(n.now, island.Tally, island.Size) ||
		n.hasReports(island) && n.hearsIsland() && island.Best[0].ID != n.claim.Successors[0] {
		n.publish(island)
	}
}
