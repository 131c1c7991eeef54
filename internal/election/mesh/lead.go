package mesh

import (
	"fmt"
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
)

const (
	// crowdSample is how many strangers a new claimant tells in a crowd. The old tree carries the rest.
	crowdSample = 48
	// shortBeats is how long an island may look too small: as long as a branch may search for a new parent.
	shortBeats = 6
)

// office is the state of a node that makes a claim.
type office struct {
	beatAt          election.Time
	since           election.Time // the start of the reign
	announcingUntil election.Time
	// reportsBy is when a new claim's first reports are in. Until then the inherited figures stand.
	reportsBy  election.Time
	shortSince election.Time // the island has been below the minimum since then
	lossy      bool          // it was, until then

	countBy      election.Time // the census under way closes by then
	expected     int           // the routine count as it opened
	grown        bool          // by a merge, since it opened
	frozenAt     election.Time // when the last census closed
	contestUntil election.Time // the merge key stays frozen until then

	superiorSince, superiorUntil election.Time // news of a leader of a higher tier

	challengedSince election.Time
	handover        handover
}

// beginClaim starts a claim that inherits the last one's knowledge of the island.
func (n *node) beginClaim(p phase) {
	old := n.claim
	if n.state == following {
		n.graves.bury(old.mark, old.phase)
	}
	succeeds := old.mark
	if old.phase == standing {
		succeeds = old.succeeds
	}
	n.claim = claim{
		head: head{mark: mark{n.Boot, n.seq}, rank: n.rank(), phase: p, term: n.term, succeeds: succeeds},
		beat: n.Beat, size: max(old.size-1, 1), depth: old.depth, lag: old.lag, meta: n.Meta,
	}
	copy(n.claim.successors[:], slices.DeleteFunc(old.successors[:], func(id string) bool { return id == n.ID }))
	n.state = claiming
	n.contact.forget()
	n.campaign = campaign{since: n.campaign.since, winAt: never, largest: 1}
	n.office = office{
		beatAt: n.now + n.Beat, announcingUntil: n.now + n.Beat + old.lag + n.slowestNeighbour(),
		reportsBy: n.now + n.Beat/4 + old.lag, shortSince: never, countBy: never, superiorUntil: n.now - 1,
		challengedSince: never,
	}
}

func (n *node) beginReign(how string) {
	n.term++
	n.claim.phase, n.claim.term, n.claim.cause = reigning, n.term, causeNone
	n.office.since, n.campaign.winAt = n.now, never
	n.resigned, n.seeker.sweep = false, 0
	n.explain(how)
}

// announce sends a new claim's first beat to every node that may be in reach.
func (n *node) announce() {
	n.advance()
	if n.hasLongBook() {
		n.relay()
		n.floodNeighbours("")
		if n.claim.phase == standing {
			return // there may be thousands of candidates, and the neighbours spread the best
		}
	}
	n.tellEveryone()
}

// tellEveryone sends the claim to the whole address book, or in a crowd to a sample.
func (n *node) tellEveryone() {
	entries := n.net.Entries()
	count := entries
	if n.hasLongBook() {
		count = crowdSample
	}
	body := n.heartbeat(&n.claim, 0)
	for i := range min(count, entries) {
		n.net.Seek((n.seeker.cursor+i)%entries, kindHeartbeat, body)
	}
}

// advance makes the next beat.
func (n *node) advance() {
	n.seq++
	n.claim.seq, n.claim.rank = n.seq, n.rank()
	if n.Lease != nil && n.claim.phase != standing {
		n.informLease()
		n.claim.request = n.Lease.Request(n.now, n.claim.request[:0])
		n.claim.holding = n.holdsLease()
	}
}

// publish sends a beat that describes the island as it now is.
func (n *node) publish(island summary) {
	c := &n.claim
	if n.now >= n.office.reportsBy {
		c.size, c.depth, c.lag = island.size, island.depth, island.lag
		// A leader that has gone deaf loses its children one by one, which says nothing about them.
		if n.now-n.heardAt < (graceBeats-1)*n.Beat {
			for i, r := range island.best {
				c.successors[i] = r.id
			}
		}
	}
	n.advance()
	n.relay()
	n.net.Multicast(kindHeartbeat, n.heartbeat(c, 0))
}

func (n *node) tickOffice() {
	o := &n.office
	if n.now >= min(o.countBy, n.campaign.winAt) {
		n.reviewIsland()
	}
	if n.state != claiming || n.now < o.beatAt {
		return
	}
	if o.beatAt += n.Beat; o.beatAt <= n.now {
		o.beatAt = n.now + n.Beat
	}
	n.expireChildren()
	island := n.summarize()
	if n.leads() {
		n.endContestIfQuiet()
		if n.isTooSmall(island) {
			n.retire(causeTooSmall, "", fmt.Sprintf("the island has %d of the %d nodes that it needs", island.size, n.MinIsland))
			return
		}
		n.considerPreemption(island)
	}
	n.publish(island)
}

func (n *node) isTooSmall(island summary) bool {
	o := &n.office
	if n.mayLead(island.size) {
		o.shortSince, o.lossy = never, island.lossy
		return false
	}
	o.shortSince = min(o.shortSince, n.now)
	beats := time.Duration(shortBeats)
	if o.lossy || island.lossy {
		beats += lossyGraceBeats
	}
	return n.now-o.shortSince >= n.Patience+beats*n.Beat+2*n.claim.lag
}

// reviewIsland acts on reports between beats.
func (n *node) reviewIsland() {
	island := n.summarize()
	switch {
	case n.claim.phase == standing:
		n.reviewCampaign(island)
	case n.now < n.office.reportsBy:
		n.tree.reviewAt = n.office.reportsBy
		n.office.countBy = max(n.office.countBy, n.office.reportsBy)
	case n.closeCensus(island) || island.best[0].id != n.claim.successors[0]:
		// A stale first successor would make the next failover slow, or give it to the wrong node.
		n.publish(island)
	}
}
