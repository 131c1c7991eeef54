package mesh

import (
	"slices"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/discovery"
	"github.com/doyen/doyen/internal/election/mesh/inquiry"
	"github.com/doyen/doyen/internal/election/mesh/members"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
)

// This file is every node's part in an inquiry. The candidate's own is in campaign.go.

// inquire does what a late beat, or the lack of a leader, calls for.
func (n *node) inquire() election.Time {
	q, due := &n.inquiry, never
	if n.state == leading {
		return never
	}
	if q.Active() && n.now >= q.ExpiresAt() {
		n.detachFromInquiry()
		if q.Abandon(q.Claim.Mark); n.state == following {
			n.detector.Expect(n.detector.HeardAt(), n.now)
		}
		n.awaitTurn(0)
	}
	if n.state == following {
		if due = n.check(); q.Role == inquiry.Outside && !n.detector.Checking(n.now) {
			return due
		}
	}
	if n.turn.hasty {
		if at := n.silentAt(0); n.now < at {
			return min(due, at)
		}
		if n.bury(claim.PortClosed); n.state == leading {
			return never
		}
	}
	if due = min(due, n.takeTurn()); q.Role != inquiry.Outside {
		due = min(due, q.ExpiresAt(), n.askAround())
	}
	switch q.Role {
	case inquiry.Scout:
		return min(due, n.scout())
	case inquiry.Member:
		return min(due, n.assist())
	case inquiry.Candidate:
		return min(due, n.pursue())
	}
	return due
}

// takeTurn stands when this node's turn has come, unless a better candidate has.
func (n *node) takeTurn() election.Time {
	q := &n.inquiry
	switch {
	case q.Active() && !n.outranksCandidate():
	case q.Active() && q.Claim.Heir != "" && q.Claim.Heir != n.ID: // or each better node in turn would start all over
	case n.now < n.turnAt():
		return n.turnAt()
	case n.mayStand():
		n.stand()
	case n.state == following && q.Role == inquiry.Outside:
		q.Begin(n.now, inquiry.Scout, &claim.Claim{}, "", 0)
		n.canvassAllLinks()
	case n.canLead():
		return n.fitness.asideUntil
	}
	return never
}

func (n *node) outranksCandidate() bool {
	return n.inquiry.Role != inquiry.Candidate && n.mayStand() && n.rank().Outranks(n.inquiry.Claim.Rank)
}

// scout gives the leader up if no path to it has turned up, and no candidate either.
func (n *node) scout() election.Time {
	at := max(n.silentAt(n.patience()), n.inquiry.ReadyAt())
	if at == never || n.now < at+n.pace.Grace() {
		return min(at, never-n.pace.Grace()) + n.pace.Grace()
	}
	n.concludeCanvass()
	n.giveUp(claim.NoCause)
	return n.turn.at
}

// mayJoin reports that this node has nothing that would end a candidate's inquiry.
func (n *node) mayJoin(h *claim.Head) bool {
	return n.state == leaderless || n.state == following &&
		(h.Succeeds.Covers(n.claim.Mark) || h.Succeeds.Boot != n.claim.Boot && (n.trust() != claim.Fresh || n.inquiry.Active()))
}

func (n *node) onCandidate(m *message.Message) {
	c, q, quiet := &m.Claim, &n.inquiry, m.Has(message.Quiet)
	switch {
	case c.ID == n.ID && !q.Concerns(&c.Head): // an echo of an inquiry that is over
	case !n.mayJoin(&c.Head):
		if !quiet || n.lacksBeat(m) && n.place() < claim.Line {
			n.reconcile(m)
		}
	case q.Concerns(&c.Head) && (q.Role != inquiry.Listener || quiet):
		n.onOwnCandidate(m)
	case q.Concerns(&c.Head), q.Prefers(&c.Head, m.Proved):
		n.join(m)
	case !m.Proved && q.Prefers(&c.Head, true):
		n.fetch(m.From)
	case !quiet || q.Role == inquiry.Candidate:
		if q.Role == inquiry.Listener && !n.lacksBeat(m) { // it may be the only link between the two inquiries
			q.Role = inquiry.Member
			n.beginRound(nil)
		}
		n.reconcile(m)
	}
}

// join answers to the sender's candidate from now on.
func (n *node) join(m *message.Message) {
	q, c, link := &n.inquiry, &m.Claim, n.net.Link(m.From)
	former, role := slices.Collect(q.Edges), inquiry.Member
	if q.Role == inquiry.Candidate {
		n.story.outranked(c.ID)
	}
	if m.Has(message.Quiet) && len(former) == 0 && (!n.mayStand() || c.Outranks(n.rank())) {
		role = inquiry.Listener
	}
	q.Begin(n.now, role, c, m.From, m.Hops+1)
	n.setPace()
	q.ExpireAt(n.now + n.pace.Overdue(m.Load, election.Link{RoundTrip: link.RoundTrip}))
	n.turn.at, n.turn.first = n.now+n.pace.Retort(n.place(), link), false
	if n.state == following {
		n.detector.Hurry(n.lateAt())
		n.turn.at = max(n.turn.at, n.lateAt())
		if m.From == n.uplink.Parent {
			n.detector.Waive()
		}
	}
	if role == inquiry.Member {
		n.beginRound(former)
	}
}

// beginRound lists whom this node must hear out: those that followed a worse candidate with it, its way to the
// leader, and in a search all its links.
func (n *node) beginRound(former []string) {
	q := &n.inquiry
	if q.Role == inquiry.Member {
		q.Canvass.Answered(n.now, q.Parent, true)
		q.Owed = true
	}
	for _, peer := range former {
		n.canvass(peer)
	}
	if n.state == following && n.uplink.Hops > 1 {
		n.canvass(n.uplink.Parent)
		if !n.crowded() {
			n.canvass(n.claim.ID)
		}
	}
	if q.Claim.Searching {
		n.canvassAllLinks()
	}
}

func (n *node) onOwnCandidate(m *message.Message) {
	q, fromParent := &n.inquiry, m.From == n.inquiry.Parent
	if q.Role != inquiry.Candidate && m.Claim.Seq > q.Claim.Seq {
		if m.Claim.Heir == n.ID && n.state == leaderless {
			n.turn.at = min(n.turn.at, n.now)
		}
		newRound := q.Update(n.now, &m.Claim)
		if n.setPace(); newRound {
			n.beginRound(slices.Collect(q.Replies.Children))
		} else {
			n.relayQuestion()
		}
	}
	if fromParent && m.Hops < q.Hops && (m.Proved || q.Role == inquiry.Listener) {
		q.ExpireAt(n.now + n.pace.Overdue(m.Load, n.net.Link(m.From)))
	}
	switch {
	case m.Has(message.Quiet):
	case fromParent:
		q.Owed = q.Owed || m.Has(message.Asking) || n.oldParentWantsReport(m)
	case m.Has(message.Asking):
		n.net.Send(m.From, message.Answer, n.out.Stance(n.inquiryStance(0), &q.Claim.Head))
	}
}

// relayQuestion passes the candidate's newest beat down, and asks for the reports that may have been lost. A
// member repeats it unprompted if the next is late, since on a long lossy way few would get through whole.
func (n *node) relayQuestion() {
	q := &n.inquiry
	if q.RepeatAt = n.now + q.Claim.Beat; q.Role != inquiry.Candidate {
		q.RepeatAt += n.pace.Moment()
	}
	q.Replies.Expire(n.pace.Lagged(n.now))
	for child := range q.Replies.Children {
		f := message.Fed | message.Counted
		if r := q.Replies.Report(child); n.now-r.At > n.pace.Grace() || (r.Waiting || r.Seq < q.Since) && n.now-r.At > n.pace.Timeout(n.net.Link(child)) {
			f |= message.Asking
		}
		n.net.Send(child, message.Heartbeat, n.question(f))
	}
}

// assist tells the parent what this node and those below it have found.
func (n *node) assist() election.Time {
	q := &n.inquiry
	if n.state == following && q.Claim.Cause == claim.TooSmall && n.trust() == claim.Lost {
		n.leave(claim.NoCause) // the candidate has found the leader gone, although it cannot take its place
	}
	if n.now >= q.RepeatAt {
		n.relayQuestion()
		q.Owed = q.Owed || timing.IsLossy(n.net.Link(q.Parent)) // the parent may have a leader by now, whose beats were lost
	}
	patience := n.patience()
	if n.relieved() || n.uplink.Hops > 1 && n.detector.Waived() {
		patience = 0 // another node's check is what counts
	}
	readyAt := max(q.ReadyAt(), n.silentAt(patience), n.rivalUntil())
	if n.now >= q.Canvass.DoneAt() {
		n.concludeCanvass()
	}
	// A link that this node has yet to find may be the only way to a missing peer.
	greeting := q.Claim.Searching && q.Claim.Size < n.net.GroupSize() && n.discovery.Sweeping() && n.pace.GreetsQuickly()
	s := n.replies(n.now < readyAt || greeting || n.outranksCandidate())
	due, copies := q.Report(n.now, s, n.reviewDelay(), timing.Copies(n.loss(q.Parent)))
	for range copies {
		n.net.Send(q.Parent, message.Report, n.out.Report(n.inquiryStance(message.Thorough), &q.Claim.Head, &s, nil, nil))
	}
	if n.now < readyAt {
		due = min(due, readyAt)
	}
	return min(due, q.RepeatAt)
}

// replies describes this node and those that answer through it.
func (n *node) replies(waiting bool) members.Summary {
	q, own := &n.inquiry, members.Summary{Waiting: waiting}
	if q.Role == inquiry.Member && n.canLead() {
		own.Best[0] = n.rank()
		if n.outranksCandidate() || q.Claim.Cause == claim.TooSmall && n.mayStand() && n.bigEnough(q.Claim.Size) {
			own.Challenger = n.rank()
		}
	}
	return q.Replies.Summarise(n.ID, own, q.Since)
}

// endInquiry leaves the inquiry for a leader, whose beat its tree is owed.
func (n *node) endInquiry() {
	for peer := range n.inquiry.Edges {
		if n.owe(peer); peer != n.inquiry.Parent {
			n.children.Feed(peer, n.now+n.pace.Grace())
		}
	}
	n.inquiry.End()
}

// detachFromInquiry tells this node's parent and children in the inquiry not to count on it.
func (n *node) detachFromInquiry() {
	for peer := range n.inquiry.Edges {
		n.net.Send(peer, message.Detach, n.out.Stance(n.inquiryStance(0), &n.inquiry.Claim.Head))
	}
}

// loss is what to expect on a link. One that is seldom used has no estimate, so the parent's stands in.
func (n *node) loss(peer string) float64 {
	return max(timing.Loss(n.net.Link(peer)), timing.Loss(n.net.Link(n.uplink.Parent)), timing.Loss(n.net.Link(n.inquiry.Parent)))
}

func (n *node) tries(peer string) int {
	if n.discovery.Linked(peer) {
		return timing.Tries(n.loss(peer))
	}
	return timing.StrangerTries(n.loss(peer), n.net.Entries()-len(n.discovery.Neighbours()))
}

// canvass lists a peer. The leader is left to the detector if it is the parent.
func (n *node) canvass(peer string) {
	if peer != "" && peer != n.ID && !n.hearsDirectly(peer) {
		n.inquiry.Canvass.Add(peer, n.tries(peer))
	}
}

// canvassAllLinks lists the neighbours. While there is a leader to find it also shares one beat's packets among
// the other peers, once, in case a link has come up unnoticed.
func (n *node) canvassAllLinks() {
	gap := n.canvassGap()
	neighbours := n.discovery.Neighbours()
	neighbours = neighbours[:min(len(neighbours), max(timing.Fit(n.pace.Grace(), gap, MaxPeers), claim.Line))]
	for _, peer := range neighbours {
		if !n.hearsDirectly(peer) {
			n.inquiry.Canvass.Add(peer, min(n.tries(peer), n.pace.AffordableTries(n.senders(), len(neighbours))))
		}
	}
	if n.state != following || n.turn.searched || n.discovery.Dense(n.net.Entries()) {
		return
	}
	room := max(timing.Fit(n.pace.Beat, gap, discovery.Crowd), 2*claim.Line)
	strangers := n.strangers(room / 2)
	for _, peer := range strangers {
		if !n.hearsDirectly(peer) {
			n.inquiry.Canvass.Add(peer, min(n.tries(peer)-1, room/len(strangers)))
		}
	}
}

func (n *node) canvassGap() election.Time {
	switch {
	case !n.meter.Guessed():
		return n.pace.BlindGap()
	case n.inquiry.Role == inquiry.Candidate:
		return n.pace.RollCallGap(n.senders())
	}
	return n.pace.Gap(n.pace.Size)
}

// askAround sends the tries that are due, as far as the budget allows.
func (n *node) askAround() election.Time {
	q, burst := &n.inquiry, n.pace.Slack()
	for {
		peer, at := q.Canvass.Next()
		if n.now < at {
			return at
		}
		if !n.budget.Spend(n.now, n.canvassGap(), burst) {
			return n.budget.FreeAt(burst)
		}
		link := n.pace.Current(n.now, n.net.Link(peer))
		if parent := n.net.Link(n.uplink.Parent); timing.Allowance(parent) > timing.Allowance(link) {
			link = parent // which is measured more often
		}
		q.Canvass.Asked(n.now, peer, n.pace.Timeout(link), n.pace.Timeout(election.Link{}))
		if q.Role == inquiry.Scout {
			n.send(peer, message.Probe, asking)
		} else {
			n.net.Send(peer, message.Heartbeat, n.question(message.Asking))
		}
	}
}

// concludeCanvass remembers who did not answer, as that is where a split may heal.
func (n *node) concludeCanvass() {
	n.turn.searched = n.turn.searched || n.inquiry.Claim.Searching
	for _, peer := range n.inquiry.Canvass.Conclude() {
		n.discovery.Lost(n.now, peer)
	}
}
