package mesh

import (
	"math/bits"
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
)

const (
	// deferBeats is the head start that an orphan gives a better one that it has heard.
	deferBeats = 2
	// bootBeats lengthens a group's first election while peers are missing, as they may be starting too.
	bootBeats = 3
	// leastBootWindow is there because a short beat does not bring a distant peer's first answer any sooner.
	leastBootWindow = 500 * time.Millisecond
)

// campaign is a node's way from orphan to leader when no successor steps in.
//
// Candidates' claims spread to all neighbours and the better rank wins where two meet. A node that
// outranks a candidate stands itself. So the claim that stops spreading and is not beaten is the best.
type campaign struct {
	since     election.Time // it has had no leader since then
	standAt   election.Time
	deferred  bool
	awaited   string        // a better node that is still waiting for the old leader, and is to be asked again
	quietFrom election.Time // a candidate's island last grew then
	winAt     election.Time // the end of a candidate's quiet window
	largest   int           // island that the candidate has had
	entitled  string        // why it may win as soon as its island is large enough, if it may
}

// becomeOrphan drops the claim. Successors get the first turns, in their order.
func (n *node) becomeOrphan() {
	n.graves.bury(n.claim.mark, n.claim.phase)
	n.state = orphan
	n.contact.forget()
	n.awaitTurn(time.Duration(1+n.claim.place(n.ID))*n.claim.beat/2 + 2*n.claim.lag)
	n.seekSoon()
}

// firstTurn is how long a node that has just started looks for a leader before it stands. The highest
// ids go first, as ranks are often equal but for them, and one early wave spares many.
func (n *node) firstTurn() time.Duration {
	wait := max(n.Beat, n.Patience/2)
	if n.net.GroupSize() <= vastGroup {
		wait += time.Duration(n.seeker.sweep) * n.Beat / sweepRate
	}
	below, _ := slices.BinarySearch(n.Members, n.ID)
	return wait + time.Duration(bits.Len(uint(len(n.Members)-1-below)))*n.Beat/calmPace
}

func (n *node) awaitTurn(wait time.Duration) {
	n.campaign = campaign{since: n.now, standAt: n.now + wait, winAt: never}
}

// deferTo makes way for a better node that has no leader either, or that is still waiting for the one
// that this node gave up. The first wait happens once, and the second ends with that node's patience.
func (n *node) deferTo(m *message) {
	c := &n.campaign
	if !m.sender.beats(n.rank()) {
		return
	}
	wait := deferBeats*n.Beat + allowance(n.net.Link(m.from))
	switch {
	case m.grip == late && n.graves.hold(m.claim.mark):
		c.standAt, c.winAt = max(c.standAt, n.now+wait), max(c.winAt, n.now+wait)
		c.awaited = m.from
		n.seekSoon()
	case m.grip == lost && n.state == orphan && !c.deferred && c.standAt != never:
		c.deferred = true
		c.standAt += wait
	}
}

func (n *node) takeTurn() {
	switch {
	case !n.canLead():
		n.campaign.standAt = never
	case n.now < n.asideUntil:
		n.campaign.standAt = n.asideUntil
	default:
		n.stand()
	}
}

func (n *node) outranksCandidate(h *head) bool {
	return h.phase == standing && n.canLead() && n.now >= n.asideUntil && n.rank().beats(h.rank)
}

func (n *node) stand() {
	n.beginClaim(standing)
	n.campaign.quietFrom, n.campaign.winAt = n.now, n.now+n.quietWindow(n.summarize())
	n.announce()
}

// takeOver leads with no election: the old leader named this node, and nobody has heard it since.
func (n *node) takeOver(how string) {
	known, vacated := 1, causeNone // after a silence, the island may have split
	if n.claim.phase == retired {
		known, vacated = n.claim.size-n.claim.cause.departures(), n.claim.cause
	}
	if !n.mayLead(known) {
		n.stand()
		n.campaign.entitled = how
		return
	}
	n.beginClaim(standing)
	n.beginReign(how)
	n.claim.cause = vacated // this claim may overtake the news
	n.announce()
}

// quietWindow is how long a candidate's island must have stopped growing before it wins.
func (n *node) quietWindow(island summary) time.Duration {
	window := max(n.Patience, 2*n.Beat) + 2*island.lag
	if n.term == 0 && island.size < n.net.GroupSize() {
		window = max(window+bootBeats*n.Beat, leastBootWindow)
	}
	if island.lossy {
		window *= 2
	}
	return window
}

// reviewCampaign restarts the quiet window while the claim is still spreading, and wins at its end.
func (n *node) reviewCampaign(island summary) {
	c := &n.campaign
	if island.size > c.largest {
		c.largest, c.quietFrom, c.winAt = island.size, n.now, n.now
	}
	c.winAt = max(c.winAt, c.quietFrom+n.quietWindow(island)) // slower links may have turned up meanwhile
	if island.straggler {
		c.winAt = max(c.winAt, n.now+n.Beat/2)
	}
	enough := n.mayLead(island.size)
	searching := n.seeker.sweep > 0 && island.size < n.net.GroupSize()
	switch {
	case enough && c.entitled != "":
		n.beginReign(c.entitled)
	case n.now < c.winAt:
		return
	case !enough && n.claim.cause == causeTooSmall && island.challenger.id != "":
		n.retire(causeTooSmall, island.challenger.id, "")
		return
	case !enough || searching:
		if !enough {
			n.claim.cause = causeTooSmall // a member that needs fewer nodes may now ask for its place
		}
		c.entitled, c.largest, c.quietFrom, c.winAt = "", island.size, n.now, n.now+n.quietWindow(island)
		return
	default:
		n.beginReign("won the election with the best rank in its island")
	}
	n.publish(island)
}
