package mesh

import "github.com/doyen/doyen/internal/election"

// This file is the conversation outside the tree: two nodes compare stances, and the one that has
// something newer or better hands it over.

// asksPerBeat bounds the probes that other nodes' messages can provoke.
const asksPerBeat = 16

// ask probes a peer that seems to have something for this node.
func (n *node) ask(peer string) {
	busyUntil := &n.seeker.askBusyUntil
	if *busyUntil < n.now+n.Beat {
		*busyUntil = max(*busyUntil, n.now) + n.Beat/asksPerBeat
		n.send(peer, kindProbe, n.asking())
	}
}

// asking gives the flags of a probe that wants an answer.
func (n *node) asking() flags {
	if n.state == following && n.suspicion.total >= strandedRounds ||
		n.state != following && n.now-n.campaign.since > strandedBeats*n.Beat {
		return flagAsking | flagStranded
	}
	return flagAsking
}

// Challenged resumes what the missing session cut short.
func (n *node) Challenged(now election.Time, peer string) {
	n.now = now
	n.noticeRestart(peer)
	n.noteNeighbour(peer)
	switch {
	case n.state == claiming && now < n.office.announcingUntil:
		n.offer(peer)
	case n.state == following && (peer == n.claim.id || n.suspicion.total > 0 && (n.needsFellow() || n.suspicion.sweptAt == 0)):
		n.send(peer, kindProbe, n.asking())
	default:
		n.send(peer, kindProbe, n.seeking())
	}
	n.settle()
}

func (n *node) onProbe(m *message) {
	theirs := &m.claim.head
	sameClaim := n.shares(theirs) && m.grip != lost
	waits := m.has(flagAsking)
	if n.state == following && sameClaim && theirs.mark == n.claim.mark && m.has(flagAsking|flagQuiet) {
		n.heedInquiry(m)
	}
	if sameClaim && !waits {
		return // a seeker has found its own island
	}
	if m.grip == lost && m.proved {
		n.heedGivingUp(theirs.mark)
	}
	if !n.hasRoomFor(m) && (sameClaim || m.grip == lost || n.isWanted(m)) {
		return // but another island's probe is still answered, as this may be the only way to a merge
	}
	// The leader's own word is news even when its sequence number is not.
	if sameClaim && (n.claim.seq > theirs.seq || n.state == claiming) || n.isWanted(m) {
		n.offer(m.from)
		return
	}
	n.meet(m)
	if waits {
		n.owe(m.from)
	}
	// A first successor must hear of a better one, so that it does not take over.
	passedOver := (n.claim.successors[0] == m.from || n.claim.seq < theirs.seq) && n.canLead() && n.rank().beats(m.sender)
	if !sameClaim || !m.has(flagQuiet) || passedOver {
		n.send(m.from, kindAnswer, 0)
	}
}

func (n *node) onAnswer(m *message) {
	if !m.proved {
		return
	}
	if m.grip == lost {
		n.heedGivingUp(m.claim.mark)
	} else if n.state == following && n.claim.covers(m.claim.mark) {
		n.heedFellow(m)
	}
	if n.isWanted(m) && n.hasRoomFor(m) {
		n.offer(m.from)
		return
	}
	n.meet(m)
}

// isWanted reports whether the sender would adopt this node's claim. An overdue claim is not offered, so
// a newcomer is not taught a dead leader.
func (n *node) isWanted(m *message) bool {
	theirs := &m.claim.head
	return n.grip() == fresh && n.claim.id != m.from && (m.grip == lost || !n.shares(theirs)) &&
		displaces(&n.claim.head, theirs, m.grip, theirs.id == m.from)
}

// meet learns what it can from a peer that is not about to adopt this node's claim.
func (n *node) meet(m *message) {
	theirs := &m.claim.head
	if m.proved {
		n.deferTo(m)
	}
	if m.grip == lost || n.shares(theirs) {
		return
	}
	if farewell := &n.graves.farewell; farewell.covers(theirs.mark) {
		n.net.Send(m.from, kindHeartbeat, n.heartbeat(farewell, 0))
		return
	}
	if theirs.phase == reigning {
		n.dropChild(m.from)
	}
	switch {
	case m.grip == late:
	case n.wants(theirs):
		n.ask(m.from)
	case m.proved:
		n.touch(m)
	}
}
