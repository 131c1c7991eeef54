package mesh

import (
	"time"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/inquiry"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
)

// This file is a follower's check on its own link, once a beat is late.

// turn is when a node that misses its leader will stand.
type turn struct {
	at       election.Time
	first    bool // the wait for those ahead is yet to be added, as the channel is still being measured
	searched bool // it has tried every peer since the last beat
	hasty    bool // the leader's port has closed
	stalls   int  // of this node, since the last beat
}

const (
	// lastTurn is the place from which all share one turn while there is a leader, so that none waits long to
	// mend its own path. Those ahead of it have had four steps in which to be heard.
	lastTurn = 15
	// maxStalls bounds how often a stall wipes a check, so that a host that keeps stalling still ends one.
	maxStalls = 2
)

// expectBeat starts the wait for the next beat.
func (n *node) expectBeat(heardAt election.Time) {
	link := n.net.Link(n.uplink.Parent)
	probeAt := max(heardAt+n.pace.Late(link)+n.pace.Turn(min(n.place(), lastTurn), link), n.now)
	n.detector.Expect(heardAt, probeAt)
	n.turn = turn{at: probeAt + n.pace.ProbeAlone()}
}

// lateAt is when the next beat is overdue.
func (n *node) lateAt() election.Time {
	return max(n.detector.HeardAt()+n.pace.Late(n.net.Link(n.uplink.Parent)), n.now)
}

// recoverFromStall starts over, as whatever stalled this node may have stalled the leader too, and the answers
// that it has are old.
func (n *node) recoverFromStall() {
	stalls := n.turn.stalls
	if n.state == leading {
		n.outages.Stalled(n.claim.Mark)
	}
	if n.state == leading || stalls == maxStalls {
		return
	}
	if n.inquiry.Role == inquiry.Candidate {
		n.inquiry.End()
	}
	if n.state == following {
		n.expectBeat(n.detector.HeardAt())
	}
	n.turn.stalls = stalls + 1
}

func (n *node) patience() time.Duration {
	learned := n.outages.Patience(n.now)
	if n.Lease != nil {
		// A longer outage costs the leader its lease anyway, and a longer wait for a dead one would cost every seat its own.
		learned = min(learned, n.Period)
	}
	return max(n.pace.Patience(n.Patience, n.Beat), learned)
}

// relieved reports that the candidate has the same parent, the leader, and makes the thorough check for all.
func (n *node) relieved() bool {
	q := &n.inquiry
	return q.Role == inquiry.Listener || q.Role == inquiry.Member && q.Claim.Probing && n.uplink.Hops == 1 && q.Claim.Succeeds.Covers(n.claim.Mark)
}

func (n *node) probing() timing.Probing {
	link := n.net.Link(n.uplink.Parent)
	switch {
	case n.turn.hasty:
		return n.pace.Hasty(link)
	case n.inquiry.Role == inquiry.Listener:
		return timing.Probing{}
	case n.relieved():
		return n.pace.Light(link, claim.Line)
	}
	plan := n.pace.Thorough(link, n.senders())
	if n.uplink.Hops > 1 {
		plan.Opening, plan.Pause = max(plan.Opening, 1), plan.Allowance // a relay is likely to answer, as the fault may be anywhere above it
	}
	return plan
}

// senders is among how many nodes this one shares the channel. A candidate that has been answered has it to
// itself. Until then all may be asking at once, each deaf to the rest, so the shares fall with the place in
// line, steeply enough that their sum stays below two. One that nobody answers for beats is cut off, and
// gets up to a quarter.
func (n *node) senders() int {
	switch q := &n.inquiry; {
	case q.Role == inquiry.Candidate && q.Replies.Len() > 0:
		return 1
	case q.Role == inquiry.Candidate || q.Role == inquiry.Outside:
		senders := min((1+n.place())*(1+n.place()), 2*n.pace.Size)
		if q.Role == inquiry.Candidate {
			return max(senders>>(n.campaign.Age(n.now)/n.pace.Beat), min(senders, 4))
		}
		return senders
	}
	return n.pace.Size
}

// check probes the parent, and returns when it next must.
func (n *node) check() election.Time {
	if !n.detector.Checking(n.now) {
		return n.detector.StartsAt()
	}
	plan := n.probing()
	if n.detector.Probe(n.now, plan) {
		n.budget.Charge(n.now, n.pace.Price(n.senders())/2) // half, so that the search is not starved
		n.send(n.uplink.Parent, message.Probe, asking)
	}
	return n.detector.NextProbe(plan)
}

// silentAt is when this node's own check ends, given so much patience.
func (n *node) silentAt(patience time.Duration) election.Time {
	if n.state != following {
		return n.now
	}
	return n.detector.SilentAt(n.probing(), patience)
}

func (n *node) trust() claim.Trust {
	switch {
	case n.state == leaderless:
		return claim.Lost
	case n.state == leading || n.now-n.detector.HeardAt() <= n.pace.Stale():
		return claim.Fresh
	case n.now < n.silentAt(n.patience()):
		return claim.Late
	}
	return claim.Lost
}

// noteLeader takes what any message shows of a leader, past or present.
func (n *node) noteLeader(m *message.Message) {
	h := &m.Claim.Head
	switch {
	case showsLeader(m):
		n.outages.Sighted(n.now, h.Mark, n.pace.Beat)
	case n.state != following || h.Phase != claim.Standing:
	case h.Follows(n.claim.Mark): // the leader stands again, so its farewell was lost
		n.giveUp(claim.Resigned)
	case m.Proved && h.ID == n.claim.ID && h.Boot != n.claim.Boot:
		n.giveUp(claim.Restarted)
	}
}

// showsLeader reports that the sender leads, or has just had its leader's beat.
func showsLeader(m *message.Message) bool {
	return m.Claim.Phase == claim.Reigning && m.Trust == claim.Fresh
}

// noteParent takes a relay's word on whether it is worth waiting for.
func (n *node) noteParent(m *message.Message) {
	if n.state != following || m.From != n.uplink.Parent || m.From == n.claim.ID {
		return
	}
	h := &m.Claim.Head
	gaveUp, movedOn := m.Trust == claim.Lost && h.Covers(n.claim.Mark), showsLeader(m) && !n.shares(h)
	switch {
	case gaveUp || movedOn || n.inquiry.Concerns(h):
		n.detector.Waive()
	case n.shares(h) && h.Seq == n.claim.Seq && m.Hops < n.uplink.Hops:
		n.detector.Vouch(n.now + n.pace.Slack())
	}
}

// noteReply takes any message as its sender's reply to the inquiry.
func (n *node) noteReply(m *message.Message) {
	h, q := &m.Claim.Head, &n.inquiry
	lingers := h.Phase == claim.Reigning && m.Trust != claim.Lost && n.past.Cover(h.Mark)
	switch {
	case q.Role == inquiry.Outside:
	case q.Role == inquiry.Scout:
		q.Canvass.Answered(n.now, m.From, false)
	case lingers || m.Trust == claim.Late && m.Sender.Outranks(q.Claim.Rank):
		// It has yet to give up the leader, and may be, or hide, the best node.
		q.Hold(n.now + n.pace.NextWord(n.net.Link(m.From)))
	case q.Concerns(h) && h.Seq >= q.Since:
		q.Canvass.Answered(n.now, m.From, m.Kind != message.Detach)
	case showsLeader(m) && !n.shares(h): // it belongs to another island
		q.Canvass.Answered(n.now, m.From, false)
	}
}

// Doubt starts a quick check, which a live leader passes by answering any one probe. Over a link that has
// just lost or delayed a packet it might not, so there the usual wait applies.
func (n *node) Doubt(now election.Time, peer string) {
	n.begin(now)
	if n.hearsDirectly(peer) && n.place() == 0 && n.canLead() && !n.turn.hasty && timing.IsPrompt(n.net.Link(peer)) {
		n.detector.Expect(n.detector.HeardAt(), now)
		n.turn.hasty = true
	}
	n.settle()
}

// noticeRestart gives up at once on a leader that has come back as a new run. The claim came over this
// very link, so a different boot on it is a later one.
func (n *node) noticeRestart(peer string) {
	if n.hearsDirectly(peer) && n.net.Link(peer).Boot != n.claim.Boot {
		n.bury(claim.Restarted)
	}
}

func (n *node) hearsDirectly(leader string) bool {
	return n.state == following && leader == n.claim.ID && leader == n.uplink.Parent
}

// giveUp leaves the leader with no other in sight.
func (n *node) giveUp(cause claim.Cause) {
	if n.inquiry.Role == inquiry.Scout {
		n.inquiry.End()
	}
	n.leave(cause)
	n.awaitTurn(0)
}

// bury gives up a leader whose process has ended. The next in line needs no inquiry.
func (n *node) bury(cause claim.Cause) {
	if n.giveUp(cause); n.place() == 0 {
		n.takeOver("this node was next in line", 1)
	}
}

// awaitTurn gives whoever should go first so long a start.
func (n *node) awaitTurn(start time.Duration) {
	n.turn.at, n.turn.first = n.now+start+n.pace.Turn(n.place(), n.net.Link(n.uplink.Parent)), false
}

func (n *node) turnAt() election.Time {
	if n.turn.first {
		return n.turn.at + n.pace.FirstTurn(n.placeByID())
	}
	return n.turn.at
}
