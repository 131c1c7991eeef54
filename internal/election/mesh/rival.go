package mesh

import (
	"fmt"
	"time"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/merge"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
)

// This file carries the messages of a merge.

// meetRival takes a message from a node that follows another live leader.
func (n *node) meetRival(m *message.Message) {
	rival := &m.Claim.Head
	if n.state == leaderless || rival.ID == n.claim.ID || rival.ID == n.ID || n.past.Cover(rival.Mark) {
		return
	}
	if n.state == leading {
		n.outages.Replaced(n.now, rival.Succeeds, n.claim.Mark, n.pace.Beat)
	}
	if n.Lease == nil && rival.Tier < n.claim.Tier || n.claim.Holding && !rival.Holding {
		return // that side will come to this one
	}
	sighting := merge.Sighting{Peer: m.From, Rival: rival, Hops: m.Hops, Heard: m.Heard, Link: n.net.Link(m.From)}
	news, held, ok := n.border.Touch(n.now, sighting, n.claim.Tier, n.pace)
	if !ok || rival.Tier > n.claim.Tier && !n.border.Beating() { // a tier needs no key to win
		return
	}
	if n.state == following {
		held = min(held, n.presence.Held()) // the way to this node's leader must have held too
	}
	n.passRival(&news, held)
}

// rivalUntil keeps a candidate from winning while this node is in touch with a leader that is as good. With
// no leader to keep there is nothing to merge, so the island joins that one.
func (n *node) rivalUntil() election.Time {
	return n.border.RivalUntil(n.inquiry.Claim.Tier, n.pace, n.net.Link(n.border.Peer()))
}

func (n *node) watchBorder() election.Time {
	peer := n.border.Peer()
	if peer == "" {
		return never
	}
	link := n.net.Link(peer)
	if n.now >= n.border.ProbeAt(n.pace, link) {
		if !n.border.Probe(n.now, n.pace, link) {
			n.discovery.Lost(n.now, peer)
			return never
		}
		if n.budget.Spend(n.now, n.pace.Gap(claim.Line), n.pace.Slack()) {
			n.send(peer, message.Probe, 0)
		}
	}
	return n.border.ProbeAt(n.pace, link)
}

func (n *node) onMergeNews(m *message.Message) {
	switch {
	case !n.shares(&m.Claim.Head) || n.state == following && m.Hops <= n.uplink.Hops:
	case m.Kind == message.Rival:
		if m.Proved && !n.past.Cover(m.Other.Mark) {
			n.passRival(&m.Other, m.Held)
		}
	case n.state == following:
		n.tellLeader(message.Merged, &m.Other, 0)
	case n.notices.Take(&m.Other):
		n.reign.contest.Grow()
		n.past.Add(m.Other.Mark)
	}
}

// passRival moves news of a rival toward the leader. Nobody asks for it again, and on a long way the losses multiply.
func (n *node) passRival(rival *claim.Head, held time.Duration) {
	if n.state == leading {
		n.confront(rival, held)
	} else if n.now >= n.budget.FreeAt(n.pace.Slack()) && n.border.Pass(rival, held, n.pace.Beat) {
		for range timing.Copies(timing.Loss(n.net.Link(n.uplink.Parent))) {
			n.budget.Charge(n.now, n.pace.Price(1))
			n.tellLeader(message.Rival, rival, held)
		}
	}
}

func (n *node) tellLeader(kind election.Kind, other *claim.Head, held time.Duration) {
	n.net.Send(n.uplink.Parent, kind, n.out.News(n.leaderStance(0), &n.claim.Head, other, held))
}

func (n *node) confront(rival *claim.Head, held time.Duration) {
	r, own, link := &n.reign, n.claim.Head, n.net.Link(rival.ID)
	if link.Boot != 0 && link.Boot != rival.Boot && n.now-link.LastHeard < n.pace.Grace() {
		return // this node is talking to a later run of it
	}
	own.Holding = n.holdsLease()
	terms := merge.Terms{
		Majority: n.Lease != nil, PreemptDelay: n.PreemptDelay,
		NewsLife: n.pace.Regraft(n.claim.Lag) + timing.Allowance(n.net.Link(n.border.Peer())),
	}
	switch verdict, why := r.contest.Judge(n.now, own, rival, held, terms); verdict {
	case merge.Count:
		r.contest.Open(n.seq+1, (n.now - r.since).Truncate(n.Beat), n.now+n.pace.Slowest(n.claim.Lag, n.load()))
		n.claim.Census = r.contest.Census()
		n.joinCensus()
		n.publish(n.subtree())
		n.reviewSoon()
	case merge.Yield:
		n.retire(claim.Merged, rival.ID, fmt.Sprintf("islands met, and leader %s %s", rival.ID, why))
	case merge.HandOver:
		r.handover.Begin(claim.Merged, rival.ID, fmt.Sprintf("leader %s %s", rival.ID, why))
	}
}

func (n *node) Merged() (string, bool) { return n.notices.Next() }
