package mesh

import (
	"fmt"
	"time"

	"github.com/doyen/doyen/internal/election"
)

// upstream is a follower's path to its leader.
//
// The parent is whoever gave this node its newest beat. So a parent has a newer beat than its child, or
// the same one over fewer hops, and following parents never leads in a circle.
type upstream struct {
	parent      string
	hops        int
	beatAt      election.Time // when the newest beat arrived
	steadySince election.Time // beats have arrived without a break since then
	multicast   int           // beats for which the parent's multicast still counts as arriving
	backlog     time.Duration // the parent's
	adoptedAt   election.Time
	retryAt     election.Time // when to try the leader directly
	retryGap    time.Duration
	peakSize    int // of the island, in the last few beats
	peakAt      election.Time
}

// maxRetryGap, in beats, is how seldom a node behind a relay comes to try the leader directly.
const maxRetryGap = 32

func (n *node) hops() int {
	if n.state == following {
		return n.upstream.hops
	}
	return 0
}

func (n *node) grip() grip {
	switch {
	case n.state == orphan:
		return lost
	case n.state == following && n.now-n.upstream.beatAt > n.claim.beat*3/2:
		return late
	}
	return fresh
}

// wants reports whether this node would adopt a claim other than its own.
func (n *node) wants(h *head) bool {
	return h.id != n.ID && !n.shares(h) && !n.graves.hold(h.mark) &&
		displaces(h, &n.claim.head, n.grip(), n.state == claiming)
}

func (n *node) onHeartbeat(m *message) error {
	c := &m.claim
	mine := n.state == following && n.shares(&c.head)
	switch {
	case c.phase == retired:
		// A retirement is a fact that stays true, so it needs no proof of a two-way link.
		if mine && c.seq > n.claim.seq {
			return n.onRetirement(c)
		}
	case m.multicast && (!mine || m.from != n.upstream.parent):
		// Only unicast can show that this link works both ways.
		if n.crowded() && mine {
			break
		}
		n.ask(m.from)
	case !m.proved && !n.takesOnTrust(m):
		if !mine || c.seq > n.claim.seq {
			n.ask(m.from)
		}
	case mine:
		return n.onOwnLeadersBeat(m)
	default:
		return n.onOtherClaim(m)
	}
	return nil
}

// takesOnTrust lets a successor win with one packet to each node. Naming this node's newest beat shows
// that the packet is fresh, and a successor has just heard somebody, so it is not deaf. If this one link
// is one-way, the trust soon runs out.
func (n *node) takesOnTrust(m *message) bool {
	if n.state == following && n.shares(&m.claim.head) {
		return m.from == n.upstream.parent && n.now-n.upstream.adoptedAt < graceBeats*n.claim.beat+queueAllowance*m.backlog
	}
	return n.claim.boot != 0 && m.claim.phase == reigning && m.claim.succeeds == n.claim.mark && n.wants(&m.claim.head)
}

func (n *node) onOwnLeadersBeat(m *message) error {
	up := &n.upstream
	if m.multicast {
		up.multicast = multicastMemory
	}
	if m.claim.seq > n.claim.seq {
		return n.accept(m)
	}
	if m.from == n.claim.id && m.claim.seq == n.claim.seq {
		n.reassure()
	}
	switch {
	case m.from == up.parent:
	case m.claim.seq == n.claim.seq && m.hops+1 < up.hops && !n.isLossy(m.from):
		n.send(up.parent, kindDetach, 0)
		up.parent, up.hops = m.from, m.hops+1
		n.report()
	case m.has(flagFed):
		n.send(m.from, kindDetach, 0)
	}
	return nil
}

func (n *node) onOtherClaim(m *message) error {
	h := &m.claim.head
	if n.grip() == late && n.claim.phase == reigning && h.id == n.claim.id && h.phase == standing {
		n.giveUp(fmt.Sprintf("leader %s restarted", h.id), true)
	}
	if h.phase != reigning || !n.wants(h) { // else a first successor would take over just before it follows
		n.heedGivingUp(h.succeeds)
	}
	switch {
	case n.wants(h) && n.outranksCandidate(h):
		n.stand()
	case n.wants(h):
		return n.accept(m)
	case n.isWanted(m):
		n.offer(m.from)
	default:
		n.meet(m)
		if m.has(flagFed) {
			n.send(m.from, kindDetach, 0)
		}
	}
	return nil
}

// accept takes a newer beat of the claim followed, or the first of a better one, and passes it on.
func (n *node) accept(m *message) error {
	up, c := &n.upstream, &m.claim
	previous := *up
	wasFollowing, adopted := n.state == following, !n.shares(&c.head)
	if !wasFollowing {
		previous.parent = ""
	}
	if adopted {
		n.leaveClaimFor(c)
		*up = upstream{adoptedAt: n.now, steadySince: n.now, retryAt: n.now, retryGap: c.beat}
	}
	if c.phase == reigning && (adopted || n.claim.phase != reigning) {
		n.explainLeader(c)
		n.seeker.sweep = 0
	}
	n.state = following
	n.claim.copyFrom(c)
	n.joinCensus(m.from)
	up.parent, up.hops = m.from, min(m.hops+1, MaxPeers)
	if !adopted {
		n.watchForBreak(m)
	}
	up.beatAt = n.now
	if c.size >= up.peakSize || n.now-up.peakAt > (reportBeats+graceBeats)*c.beat {
		up.peakSize, up.peakAt = c.size, n.now
	}
	up.multicast = max(up.multicast-1, 0)
	up.backlog = m.backlog
	hushedOthers := n.suspicion.hushing && !adopted
	n.expectBeat()
	err := n.deliverRequest(c)

	n.dropChild(m.from)
	moved := previous.parent != m.from
	if moved && previous.parent != "" {
		n.leaveParent(previous, adopted)
	}
	n.relay()
	if hushedOthers {
		n.tellEveryone()
	}
	if adopted && c.phase == standing {
		n.floodNeighbours(m.from)
	}
	if adopted || moved || n.reportIsDue(m) {
		for range n.reportCopies(m) {
			n.report()
		}
	}
	n.tryLeaderDirectly()
	n.announceMerge()
	return err
}

// leaveClaimFor drops the claim in hand, if any, for a better one.
func (n *node) leaveClaimFor(better *claim) {
	if n.state == following && n.claim.phase == standing {
		n.graves.bury(n.claim.mark, standing)
	} else if n.state == following {
		n.graves.bury(better.succeeds, reigning)
		switch {
		case better.cause != causeNone:
			n.why = fmt.Sprintf("leader %s %v", n.claim.id, better.cause)
		case n.grip() == late:
			n.why = fmt.Sprintf("leader %s silent for %v", n.claim.id, n.silence())
		default:
			n.why = fmt.Sprintf("leader %s is gone, says its successor", n.claim.id)
		}
	}
	n.contact.forget()
}

// leaveParent tells the old parent to stop counting this subtree. It is likely to lack the beat too,
// so it is offered it, and a branch that was cut off turns round in one wave.
func (n *node) leaveParent(old upstream, adopted bool) {
	if adopted {
		if old.hops > 1 {
			n.offer(old.parent)
		}
		return
	}
	var f flags
	if old.hops < n.upstream.hops {
		f = flagKeep // it may only have missed one beat, and is the shorter way
	}
	n.send(old.parent, kindDetach, f)
	if old.hops > 1 && old.hops <= n.upstream.hops+1 && n.now-old.beatAt > n.claim.beat*9/8 {
		n.offer(old.parent)
	}
}

// tryLeaderDirectly keeps the tree shallow. In a crowd only the successors need the leader's ear.
func (n *node) tryLeaderDirectly() {
	up := &n.upstream
	if up.hops == 1 {
		up.retryGap = n.claim.beat
		return
	}
	if n.now < up.retryAt || n.crowded() && n.claim.place(n.ID) == successorCount {
		return
	}
	up.retryAt = n.now + up.retryGap
	up.retryGap = min(2*up.retryGap, maxRetryGap*n.claim.beat)
	n.send(n.claim.id, kindProbe, flagAsking)
}
