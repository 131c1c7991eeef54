package mesh

import (
	"fmt"
	"time"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/members"
	"github.com/doyen/doyen/internal/election/mesh/merge"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
	"github.com/doyen/doyen/internal/election/mesh/tree"
)

// This file is a beat's way down the tree.

func (n *node) onBeat(m *message.Message) error {
	c, mine := &m.Claim, n.shares(&m.Claim.Head)
	switch {
	case mine && n.state == leading:
	case mine && m.Multicast && m.From != n.uplink.Parent: // only unicast can show that this link works both ways
		if !n.crowded() {
			n.fetch(m.From)
		}
	case (m.Multicast && !mine || !m.Proved) && !n.takesOnTrust(m):
		if !mine || c.Seq > n.claim.Seq {
			n.fetch(m.From)
		}
	case mine && c.Seq > n.claim.Seq, !mine && n.wants(&c.Head):
		return n.follow(m)
	case mine:
		n.onSameBeat(m)
	case !n.reconcile(m) && m.Has(message.Fed):
		n.send(m.From, message.Detach, 0)
	}
	return nil
}

// wants reports that this node would follow another leader with no more ado. A leader that this node still
// hears is left only for one that succeeds its newest beat. Anything else takes a merge, which the leaders decide.
func (n *node) wants(h *claim.Head) bool {
	switch {
	case n.state == leading || h.ID == n.ID || n.past.Cover(h.Mark):
		return false
	case n.state == leaderless || n.inquiry.Concerns(h):
		return true
	}
	// A follower with a newer beat than the successor had knows that the successor was wrong.
	return h.Succeeds.Covers(n.claim.Mark) || n.trust() == claim.Lost && (!n.inquiry.Active() || h.Tier >= n.inquiry.Claim.Tier)
}

// takesOnTrust lets a successor take over with one packet to each node. Naming this node's newest beat shows
// that the packet is fresh, and only a successor that has just heard somebody names it. If this one link is
// one-way, the trust soon runs out.
func (n *node) takesOnTrust(m *message.Message) bool {
	if n.shares(&m.Claim.Head) {
		return m.From == n.uplink.Parent && n.now-n.uplink.Since < n.pace.Overdue(m.Load, election.Link{})
	}
	return n.claim.Boot != 0 && m.Claim.Succeeds == n.claim.Mark && n.wants(&m.Claim.Head)
}

// follow takes a newer beat of the leader, or the first of another, and passes it on.
func (n *node) follow(m *message.Message) error {
	c, old, link := &m.Claim, n.uplink, n.net.Link(m.From)
	adopted := !n.shares(&c.Head)
	// A relay that was this node's way to the leader may need the beat from this side now.
	if n.state == following && old.Hops > 1 && (adopted || n.detector.Checking(n.now) && m.From != old.Parent) {
		n.owe(old.Parent)
	}
	n.endInquiry()
	if adopted {
		n.adopt(c)
	} else if asked := n.detector.Unanswered(); asked > 0 && asked >= n.pace.Thorough(n.net.Link(old.Parent), 1).Needed {
		n.outages.Survived(n.now, n.claim.Mark, c.Mark, n.now-n.detector.HeardAt(), n.pace.Beat)
	}
	n.state = following
	n.claim.CopyFrom(c)
	n.setPace()
	if adopted {
		n.children.Inherit(n.now + n.pace.Overdue(n.load(), election.Link{}))
	}
	if n.uplink.NewBeat(m.From, m.Hops); m.Multicast {
		n.uplink.HeardMulticast()
	}
	n.expectBeat(n.now - m.Age)
	n.watchPresence(m, link)
	n.disown(m.From)
	n.joinCensus()
	err := n.deliverRequest(c)
	n.relay(false)

	moved := adopted || n.uplink.Parent != old.Parent
	if moved && !adopted {
		n.send(old.Parent, message.Detach, message.Moved)
	}
	if m.From == n.uplink.Parent {
		n.reportOnBeat(m, link, moved)
	} else {
		n.reportTo(m.From) // so that the lender sends the next beat too, and the lease loses no round
	}
	if (!n.crowded() || n.place() < claim.Line) && n.uplink.TryShortcut(n.now, n.pace.Beat) {
		n.fetch(n.claim.ID)
	}
	n.meetSuccessor()
	if own := n.notices.Due(n.now); own != nil {
		n.tellLeader(message.Merged, own, 0)
	}
	return err
}

// adopt clears the way for another leader.
func (n *node) adopt(c *claim.Claim) {
	if n.state == following {
		cause := claim.NoCause
		if c.Succeeds.Covers(n.claim.Mark) {
			cause = c.Cause
		}
		n.leave(cause)
	}
	n.story.newLeader(c, c.Boot == n.claim.Boot)
	n.uplink, n.reporter = tree.NewUplink(n.now), members.NewReporter(uint64(n.Boot))
	n.presence.Restart(n.now)
	n.fitness.asideUntil = n.now // another has stepped in
}

// leave gives the leader up, for the cause that is known or else for its silence.
func (n *node) leave(cause claim.Cause) {
	if cause != claim.NoCause {
		n.story.begin(fmt.Sprintf("leader %s %v", n.claim.ID, cause))
	} else {
		n.story.silence(n.claim.ID, n.now-n.detector.HeardAt(), n.claim.Beat)
		n.outages.GaveUp(n.claim.Mark, n.detector.HeardAt())
	}
	if n.uplink.Hops == 1 && (cause == claim.NoCause || cause == claim.Stopping) {
		n.discovery.Lost(n.now, n.claim.ID)
	}
	n.claim.Cause = cause
	n.vacate()
}

// vacate leaves this node with no leader.
func (n *node) vacate() {
	n.past.Add(n.claim.Mark)
	n.state, n.members, n.border = leaderless, members.Table{}, merge.Border{}
	n.turn.hasty = false
}

func (n *node) onSameBeat(m *message.Message) {
	old, current := n.uplink.Parent, m.Claim.Seq == n.claim.Seq
	if m.Multicast {
		n.uplink.HeardMulticast()
	}
	if current && m.From == n.claim.ID && n.detector.Checking(n.now) {
		n.endInquiry()
		n.expectBeat(n.now)
	}
	switch {
	case m.From == old:
		lender := n.uplink.Lender()
		if n.uplink.SameBeat(m.From, m.Hops); !m.Multicast {
			n.reporter.Pager.Acknowledge(m.Digest)
		}
		// The leader's copy was only slower, as it is when the leader has many to send. Left alone, the lender
		// would win every race, and get the reports that the leader is owed.
		if lender != "" && current && !timing.IsLossy(n.net.Link(old)) {
			n.send(lender, message.Detach, 0)
			n.report() // in place of the one that the lender now forgets
		}
	case current && !timing.IsLossy(n.net.Link(m.From)) && n.uplink.SameBeat(m.From, m.Hops):
		n.send(old, message.Detach, message.Moved)
		n.reporter.Pager.Acknowledge(m.Digest)
		n.report()
	case m.Has(message.Fed):
		n.send(m.From, message.Detach, message.Moved)
	}
}

// relay passes the newest beat to the children. If it goes by multicast too, that serves most of them.
func (n *node) relay(multicast bool) {
	if n.children.Len() == 0 {
		return
	}
	n.expireMembers()
	var body []byte
	var encoded message.Flags
	for child := range n.children.Due(n.pace.Unreported(n.now, n.children.Len()), multicast, n.pace.ReportPeriod(false, 0)) {
		f := flagsFor(child)
		if child.Regular && n.state == leading {
			f |= n.measure(child.ID)
		}
		if body == nil || f != encoded || child.Digest != 0 {
			body, encoded = n.heartbeat(f, child.Digest), f
		}
		if n.net.Send(child.ID, message.Heartbeat, body); child.Digest != 0 {
			body = nil
		}
	}
}

func flagsFor(c *tree.Child) message.Flags {
	if c.Regular {
		return message.Fed | message.Counted
	}
	return 0
}

// owe promises peer the next beat.
func (n *node) owe(peer string) *tree.Child { return n.children.Owe(peer, n.now+n.pace.Grace()) }

// offer sends peer the newest beat, and owes it the next in case its report is lost.
func (n *node) offer(peer string) {
	if child := n.owe(peer); child.Answer(n.now, n.pace) {
		n.net.Send(peer, message.Heartbeat, n.heartbeat(flagsFor(child)&message.Counted, child.Digest))
	}
}

func (n *node) load() time.Duration { return n.pace.Load(n.children.Len()) }

func (n *node) hearsMulticast() bool { return n.state == following && n.uplink.Multicast() }
