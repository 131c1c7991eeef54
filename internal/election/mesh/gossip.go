package mesh

import (
	"slices"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/discovery"
	"github.com/doyen/doyen/internal/election/mesh/inquiry"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
)

// This file is the conversation outside the trees. Two nodes compare stances, and the one that has something
// newer or better hands it over.

func (n *node) onProbe(m *message.Message) {
	asks, same := m.Has(message.Asking), n.shares(&m.Claim.Head) && m.Trust != claim.Lost
	switch {
	case !asks && (same && !n.misses(&m.Claim.Head) || n.inquiry.Shares(&m.Claim.Head)): // discovery has found its own island
	case same && n.state == leading:
		n.offer(m.From) // the leader's own word is news, even if its beat is not
	case n.reconcile(m):
	default:
		if asks {
			n.owe(m.From)
		}
		if same && n.state == following {
			n.detector.Hurry(n.lateAt()) // the sender may be waiting on this node's check
			n.hurryForOldProbe(m)
		}
		n.send(m.From, message.Answer, 0)
	}
}

// reconcile acts on a peer's stance, and reports whether what it has sent is all the answer that is needed.
func (n *node) reconcile(m *message.Message) (answered bool) {
	theirs, q := &m.Claim.Head, &n.inquiry
	if n.lacksBeat(m) {
		n.offer(m.From)
		return true
	}
	if m.Trust != claim.Lost && n.past.farewell.Follows(theirs.LeaderBeat()) {
		n.net.Send(m.From, message.Heartbeat, n.out.Heartbeat(n.leaderStance(0), &n.past.farewell, message.Beat{}))
	}
	switch {
	case showsLeader(m):
		return n.meetLeader(m)
	case q.Shares(theirs):
	case m.Trust == claim.Fresh && q.Prefers(theirs, true):
		if m.Kind != message.Heartbeat && n.mayJoin(theirs) {
			n.fetch(m.From)
		}
	case q.Role >= inquiry.Member && (m.Trust != claim.Fresh || q.Claim.Outranks(theirs.Rank)) && (m.Kind != message.Answer || n.spend()):
		n.net.Send(m.From, message.Heartbeat, n.question(0))
		return n.state == leaderless // else the peer may be waiting for this node to vouch
	}
	return false
}

// lacksBeat reports that the sender would take this node's newest beat. A stale claim is offered only to
// its own followers, so a newcomer is not taught a dead leader.
func (n *node) lacksBeat(m *message.Message) bool {
	theirs := m.Claim.LeaderBeat()
	switch {
	case n.state == leaderless || m.From == n.claim.ID:
		return false
	case theirs.Boot == n.claim.Boot:
		return n.claim.Seq > theirs.Seq || n.state == leading && m.Claim.Phase == claim.Standing
	case n.trust() != claim.Fresh:
		return false
	}
	return m.Trust == claim.Lost || m.Claim.Phase == claim.Standing || n.claim.Succeeds.Covers(theirs) && m.Claim.ID != m.From
}

// misses reports that h is the beat, or a later one, for which this node has waited in vain.
func (n *node) misses(h *claim.Head) bool {
	return n.state == following && h.Follows(n.claim.Mark) && n.now >= n.lateAt()
}

// meetLeader takes word of a live leader, which may be this node's own. It reports whether it has answered.
func (n *node) meetLeader(m *message.Message) (answered bool) {
	theirs := &m.Claim.Head
	switch {
	case n.shares(theirs):
		if n.misses(theirs) && m.Kind == message.Probe {
			n.send(m.From, message.Probe, asking) // in place of an answer, so it needs no budget
			return true
		} else if n.misses(theirs) {
			n.fetch(m.From)
		}
	case n.wants(theirs):
		if n.fetch(m.From); m.Proved {
			n.inquiry.Hold(n.now + n.pace.NextWord(n.net.Link(m.From)))
		}
	case m.Proved:
		if m.Kind != message.Heartbeat { // which may come from a relay that has not yet heard of a change
			n.disown(m.From)
		}
		n.meetRival(m)
	}
	return false
}

// Challenged resumes what the missing session cut short.
func (n *node) Challenged(now election.Time, peer string) {
	n.begin(now)
	n.noticeRestart(peer)
	n.noteLink(peer)
	n.discovery.Greeted(n.net.Entries())
	switch {
	case n.inquiry.Role != inquiry.Outside && n.inquiry.Canvass.Retry(now, peer, n.tries(peer)):
	case n.state == leading && n.children.Find(peer) != nil:
		n.offer(peer)
	case n.state == following && peer == n.claim.ID:
		n.send(peer, message.Probe, asking)
	default:
		n.send(peer, message.Probe, n.seeking()|n.measure(peer))
	}
	n.settle()
}

// noteLink records a link that works both ways. A search that is under way must try a new one too.
func (n *node) noteLink(peer string) {
	if !n.discovery.Heard(peer) {
		return
	}
	n.meter.Bound(n.net.Link(peer).RoundTrip)
	if q := &n.inquiry; (q.Role == inquiry.Candidate && !n.campaign.Quiet() || q.Role == inquiry.Member && q.Claim.Searching) && n.now < q.Canvass.DoneAt() {
		n.canvass(peer)
	}
}

// seeking gives the flags of a probe to a peer that may not be there.
func (n *node) seeking() message.Flags {
	if n.trust() == claim.Lost && !n.inquiry.Active() {
		return asking
	}
	return 0
}

// measureFirst gets a node its first measurement, without which it must be slow.
func (n *node) measureFirst() election.Time {
	neighbours := n.discovery.Neighbours()
	if len(neighbours) == 0 {
		return never
	}
	if n.now >= n.meter.FirstDueAt() {
		peer := neighbours[int(n.now/n.pace.Moment())%len(neighbours)]
		n.send(peer, message.Probe, n.measure(peer))
	}
	return n.meter.FirstDueAt()
}

func (n *node) discover() election.Time {
	// The heir's first beat is on its way. If all nodes looked for a leader meanwhile, they would only delay it.
	if n.state == leaderless && n.claim.Phase == claim.Retired && n.claim.Heir != "" && n.now < n.turn.at {
		return n.turn.at
	}
	in := discovery.Island{
		Size: 1, Settled: n.state != leaderless, Entries: n.net.Entries(), Beat: n.pace.Beat, Answered: n.meter.Guessed(),
	}
	if in.Settled {
		in.Size = n.claim.Size
	}
	in.Missing = n.net.GroupSize() - in.Size
	// Whoever is next to ask everybody must have met them first, so it gets the share of many.
	senders := n.pace.Size
	if n.inquiry.Role == inquiry.Candidate || in.Settled && n.place() == 0 {
		senders = 1
	}
	in.LeastGap = n.pace.GreetingGap(senders)
	if at := max(n.discovery.NextAt(n.now, in), n.budget.FreeAt(0)); n.now < at {
		return at
	}
	n.budget.Charge(n.now, n.pace.Gap(senders))
	if peer, entry := n.discovery.Try(n.now, in.Entries, n.needsNoGreeting); peer != "" {
		n.send(peer, message.Probe, n.seeking())
	} else if entry >= 0 {
		n.net.Seek(entry, message.Probe, n.position(n.seeking()))
	}
	if n.discovery.Beacon(n.now, in) {
		n.net.Beacon()
	}
	return max(n.discovery.NextAt(n.now, in), n.budget.FreeAt(0))
}

func (n *node) needsNoGreeting(entry int) bool {
	id := n.net.Entry(entry)
	return id == n.ID || n.discovery.Sweeping() && n.discovery.Linked(id) ||
		n.trust() == claim.Fresh && (n.state == following && id == n.uplink.Parent || n.members.Report(id) != nil)
}

// strangers lists up to limit of the named peers that are not neighbours, from a place in the book that
// differs between nodes.
func (n *node) strangers(limit int) (ids []string) {
	entries := n.net.Entries()
	for i := 0; i < entries && len(ids) < limit; i++ {
		if id := n.net.Entry(discovery.Scatter(uint64(n.Boot)+n.seq, i, entries)); id != "" && id != n.ID && !n.discovery.Linked(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// everybody lists whom a candidate or a new leader addresses: its neighbours, and as many other peers as the
// channel has room for. In a crowd the old tree carries the word to the rest.
func (n *node) everybody() []string {
	neighbours := n.discovery.Neighbours()
	if n.discovery.Dense(n.net.Entries()) {
		return slices.Clone(neighbours[max(len(neighbours)-discovery.Crowd/2, 0):])
	}
	gap := n.pace.RollCallGap(1)
	if !n.meter.Guessed() {
		gap = n.pace.BlindGap()
	}
	return slices.Concat(neighbours, n.strangers(timing.Fit(n.pace.Beat, gap, discovery.Crowd)))
}

// meetSuccessor makes a child of the leader a neighbour of the next one. In a crowd, nothing else would join its
// branch to the others once the leader has gone.
func (n *node) meetSuccessor() {
	next := n.claim.Successors[0]
	if n.crowded() && n.uplink.Hops == 1 && next != "" && next != n.ID && !n.discovery.Linked(next) && n.discovery.Dense(n.net.Entries()) && n.spend() {
		n.send(next, message.Probe, 0)
	}
}
