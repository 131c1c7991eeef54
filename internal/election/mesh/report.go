package mesh

import (
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/inquiry"
	"github.com/doyen/doyen/internal/election/mesh/members"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
)

// This file is a report's way up the tree.

func (n *node) onReport(m *message.Message) error {
	switch h := &m.Claim.Head; {
	case n.shares(h) && n.state == following && m.From == n.uplink.Parent: // sent before the two changed places
	case n.shares(h):
		r := n.readReport(m)
		if n.members.Take(m.From, r, m.Page) {
			n.reviewSoon()
		}
		n.children.Keep(n.now, m.From, r.Until, m.Has(message.Multicast)).Digest = n.members.Digest(m.From)
		if n.Lease != nil && len(m.Answer) > 0 {
			return n.Lease.OnAnswer(n.now, m.Answer)
		}
	case n.inquiry.Concerns(h) && n.inquiry.Role >= inquiry.Member && !n.lacksBeat(m):
		if m.From != n.inquiry.Parent {
			r := n.readReport(m)
			if timing.IsWeak(n.net.Link(m.From)) {
				r.Waiting, r.Seq = false, max(r.Seq, n.inquiry.Since)
			}
			if n.inquiry.Replies.Take(m.From, r, members.Page{}) {
				n.waitForOldMember(m)
			}
		}
	case !n.reconcile(m):
		n.send(m.From, message.Answer, 0)
	}
	return nil
}

// readReport adds the link that a report came over.
func (n *node) readReport(m *message.Message) members.Report {
	link, load := n.net.Link(m.From), n.load()
	r := members.Report{Summary: m.Summary, Seq: m.Claim.Seq, Hops: m.Hops, Eligible: m.Has(message.Eligible), At: n.now}
	r.Depth, r.Lag = min(r.Depth+1, message.MaxHops), min(r.Lag+link.RoundTrip, message.MaxLag)
	if m.Hops == 1 && n.state == following && n.shares(&m.Claim.Head) {
		r.Depth, r.Lag = 0, 0 // a child of the leader that has only borrowed a beat
	}
	r.Lossy = r.Lossy || timing.IsLossy(link)
	r.Until = n.now + n.pace.ReportPeriod(m.Has(message.Multicast), 0) + n.pace.Overdue(load, link)
	return r
}

func (n *node) onDetach(m *message.Message) {
	switch r, h := n.members.Report(m.From), &m.Claim.Head; {
	case n.inquiry.Concerns(h):
		if n.inquiry.Replies.Drop(m.From); m.From == n.inquiry.Parent {
			n.inquiry.ExpireAt(n.now)
		}
	case h.Phase == claim.Standing:
	case n.shares(h) && r != nil && (h.Seq < r.Seq || h.Seq == r.Seq && m.Hops > r.Hops): // it has come back since
	case n.shares(h) && m.Has(message.Moved):
		n.members.Release(m.From, n.now+n.pace.Grace())
		n.children.Release(m.From, n.now+n.pace.Grace())
	default:
		n.disown(m.From)
		if showsLeader(m) {
			n.meetLeader(m)
		}
	}
}

// disown stops feeding and counting a peer.
func (n *node) disown(peer string) {
	if n.children.Drop(peer); n.members.Drop(peer) {
		n.reviewSoon()
	}
}

func (n *node) expireMembers() {
	for _, child := range n.members.Expire(n.pace.Unreported(n.now, n.children.Len())) {
		if c := n.children.Find(child); c != nil && c.Regular {
			c.Regular = false
			n.discovery.Lost(n.now, child)
		}
		n.reviewSoon()
	}
}

// joinCensus gives the children a short time to show that they are still there, if the beat opens a count.
func (n *node) joinCensus() {
	n.members.Demand(n.claim.Census, func(child string) election.Time {
		return n.now + n.pace.Overdue(n.load(), n.net.Link(child)) - n.pace.Moment()
	})
}

// subtree describes this node and those below it. A leader is not its own successor.
func (n *node) subtree() members.Summary {
	own := members.Summary{Census: n.claim.Census}
	if n.state == following && n.canLead() {
		own.Best[0] = n.rank()
	}
	if n.challenges() {
		own.Challenger = n.rank()
	}
	return n.members.Summarise(n.ID, own, 0)
}

func (n *node) reportOnBeat(m *message.Message, link election.Link, moved bool) {
	if !m.Multicast {
		n.reporter.Pager.Acknowledge(m.Digest)
	}
	short := !n.bigEnough(n.claim.Size) // the leader steps down unless more nodes report
	ack := members.Acknowledgement{
		Link: link, Load: m.Load, Heard: m.Heard, ByMulticast: m.Multicast, HearsMulticast: n.uplink.Multicast(),
		Counted: m.Multicast || m.Has(message.Counted), Moved: moved,
		Urgent: n.claim.Census != 0 || short || n.challenges() && n.reporter.Last.Challenger.ID == "",
	}
	copies := n.reporter.OnBeat(n.now, n.pace, ack)
	// A vote cannot wait until the parent is given up, so it tries another way as well.
	if n.claim.Holding && n.reporter.Detour(n.now, n.pace, ack) {
		if peer := n.bystander(); peer != "" && n.spend() {
			n.reportTo(peer)
		}
	}
	for range copies {
		n.report()
	}
}

// bystander is a neighbour that is neither above nor below this node, and another with each beat.
func (n *node) bystander() string {
	neighbours, below := n.discovery.Neighbours(), n.members.Names(n.ID)
	for i := range neighbours {
		peer := neighbours[(n.claim.Seq+uint64(i))%uint64(len(neighbours))]
		_, isBelow := slices.BinarySearch(below, peer)
		if r := n.members.Report(peer); r != nil && (r.Hops <= n.uplink.Hops || r.Seq < n.claim.Seq-1) {
			isBelow = false // it has only borrowed a beat, or has moved
		}
		if !isBelow && peer != n.uplink.Parent {
			return peer
		}
	}
	return ""
}

func (n *node) report() { n.reportTo(n.uplink.Parent) }

func (n *node) reportTo(parent string) {
	s := n.subtree()
	f := n.measure(parent)
	if n.uplink.Multicast() && parent == n.uplink.Parent {
		f |= message.Multicast
	}
	n.reporter.Sent(n.now, s, n.uplink.Multicast())
	if n.answer = n.answer[:0]; n.Lease != nil {
		n.answer = n.Lease.Answer(n.now, n.answer)
	}
	n.net.Send(parent, message.Report, n.out.Report(n.leaderStance(f), &n.claim.Head, &s, n.answer, func(room int) members.Page {
		return n.nextPage(parent, room)
	}))
}

func (n *node) nextPage(to string, room int) members.Page {
	if to != n.uplink.Parent { // a lender has none of the names, and without them would count this branch twice
		return new(members.Pager).Next(&n.members, n.ID, room)
	}
	page := n.reporter.Pager.Next(&n.members, n.ID, room)
	if len(page.Names) > 0 && !page.Last {
		n.reporter.ReviewBy(n.now + max(n.pace.Moment(), n.pace.Gap(n.pace.Size)))
	}
	return page
}

func (n *node) reviewSoon() { n.reporter.ReviewBy(n.now + n.reviewDelay()) }

// reviewDelay gathers several changes below into one report.
func (n *node) reviewDelay() time.Duration {
	return max(n.pace.Moment(), min(n.pace.Exchange(), n.pace.Beat))
}

// reviewSubtree acts on a change below this node ahead of the next routine report or beat.
func (n *node) reviewSubtree() election.Time {
	if n.reporter.Review(n.now) {
		switch {
		case n.state == leading:
			n.reviewIsland()
		case n.state == following && (n.subtree().Differs(n.reporter.Last) || n.reporter.Pager.Unsent(&n.members, n.ID)):
			n.report()
		}
	}
	return n.reporter.ReviewAt()
}
