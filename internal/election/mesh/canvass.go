package mesh

import (
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
)

const (
	// From these rounds on every known peer is asked, not only the nearest.
	widenAfter, widenAnyway = 3, 24
	// Rounds between sweeps, and between roll calls, which try only those that have not answered.
	sweepAgain, callAgain = 24, 4
	// detourRounds gives a search over lossy links the time for a few more sweeps.
	detourRounds = 48
	// witnessCandidates is how many of a sweep's peers are asked to answer, while no witness is found.
	witnessCandidates = 8
	// hushRounds is enough for the first successor to finish its inquiry unaided.
	hushRounds = unconfirmedRounds + 16
)

// canvass is the part of an inquiry that asks other peers. One that has the beat sends it, and one that
// has not sends the next that it gets. Those that are waiting for the same beat are fellows.
type canvass struct {
	around   int           // rounds in which a near peer was asked
	aroundAt election.Time // and the earliest time of the next
	sweptAt  int           // the round of the last sweep that asked for the beat
	looked   bool          // one such sweep is over

	witness witness

	// In a roll call the first successor has every member answer. If all do, nobody has the beat.
	calling  bool
	calledAt election.Time
	present  []string

	hushing     bool // it has told the others to wait, so it owes them the beat
	hushed      bool // it has been told to wait, until the first successor asks for more
	heardFellow bool // this node is not deaf
	outranked   bool // a fellow has a better rank
}

// askAround runs one round. Its peers are alive and must read each probe, so probes go no faster than
// answers can come, and slower from nodes that are not next in line.
func (n *node) askAround(link election.Link) {
	s, first := &n.suspicion, n.isFirstSuccessor()
	n.widen(link)
	if first && s.total > widenAfter && s.total <= n.leastRounds() && link.RoundTrip < n.claim.beat/quickPace/2 {
		n.send(n.upstream.parent, kindProbe, n.asking()) // in case only the leader's own link is losing packets
	}
	if s.witness.id != "" && n.now >= s.vouchedUntil {
		n.questionWitness(link)
	}
	if s.around > 0 && n.now < s.aroundAt {
		return
	}
	s.around++
	if s.aroundAt = n.now + link.RoundTrip; !first {
		s.aroundAt += 3 * link.RoundTrip
	}
	// Where the leader reaches everybody, the sweep will ask the rest.
	if n.claim.depth == 1 && (!n.needsFellow() || s.around > successorCount && s.around%8 != 0) || s.around > 2*leastRounds && s.around%4 != 0 {
		return
	}
	f := n.asking()
	if !n.needsFellow() {
		f |= flagQuiet
	}
	if peer := n.nextHelper(); peer != "" && peer != s.witness.id && peer != n.upstream.parent {
		n.send(peer, kindProbe, f)
	}
}

// widen starts the sweeps. Until a fellow answers, the beat may be waiting in this node's own queue, and
// everybody's copy of it would bury it there. So before that the first successor, whose
// wait is shortest, only tells the others that it is on the case.
func (n *node) widen(link election.Link) {
	s, first := &n.suspicion, n.isFirstSuccessor()
	switch {
	case s.total < widenAfter || n.seeker.sweep > 0 && s.sweptAt > 0:
	case s.sweptAt > 0:
		since := s.total - s.sweptAt - n.roundsInFlight(link)
		s.looked = s.looked || since > 0
		if since >= sweepAgain || since >= callAgain && (s.calling && !n.allPresent() || n.mayHaveMissed(link)) {
			n.sweepForBeat()
		}
	case s.heardFellow || s.shared || (!first || s.total >= widenAnyway) && n.ownQueue() == 0:
		n.sweepForBeat()
	case s.total == widenAfter && first && n.claim.depth == 1:
		s.hushing = true
		n.startSweep()
	}
}

func (n *node) sweepForBeat() {
	s := &n.suspicion
	if n.isFirstSuccessor() && !s.calling {
		if n.isCongested() {
			s.hushing = true
		} else if !n.crowded() {
			s.calling, s.calledAt = true, n.now
			if s.hushing {
				s.present = nil // those that have answered must be woken too
			}
		}
	}
	s.sweptAt = s.total
	n.startSweep()
}

// isCongested reports that an answer from every member would be more than this node can read in time.
func (n *node) isCongested() bool { return max(n.backlog(), n.upstream.backlog) > n.claim.beat/2 }

// canvassing gives the flags of a sweep's probes during an inquiry.
func (n *node) canvassing() flags {
	s := &n.suspicion
	switch {
	case s.calling:
		return n.asking()
	case s.sweptAt == 0:
		return flagQuiet | flagHush
	case s.hushing:
		return n.asking() | flagQuiet | flagHush
	case n.needsFellow() && !n.isCongested() && n.net.Entries()-n.seeker.sweep < witnessCandidates:
		return n.asking()
	}
	return n.asking() | flagQuiet
}

func (n *node) hasAnswered(peer string) bool {
	return n.state == following && n.suspicion.calling && slices.Contains(n.suspicion.present, peer)
}

// allPresent does not believe a recent fall in the island's size if packets are being lost: the count
// misses a branch that is between parents.
func (n *node) allPresent() bool {
	size := n.claim.size
	if n.isLossy(n.upstream.parent) {
		size = n.upstream.peakSize
	}
	return len(n.suspicion.present) >= size-2
}

// noPathIsLeft reports that further rounds would find no way to the leader.
func (n *node) noPathIsLeft(link election.Link) bool {
	return n.allHaveLooked() && (!n.mayHaveMissed(link) || n.isFirstSuccessor() && n.allPresent())
}

// allHaveLooked reports that every member has answered this node, or that all have had the time to try
// their own links once. A crowd is taken to be well connected.
func (n *node) allHaveLooked() bool {
	s := &n.suspicion
	switch {
	case n.crowded() || n.isFirstSuccessor() && n.allPresent():
		return true
	case !s.looked:
		return false
	case s.hushing && !s.calling:
		return n.isCongested() // the others' search would do more harm than good
	}
	link := n.net.Link(n.upstream.parent)
	began := n.upstream.beatAt + n.lateAfter(successorCount, link)
	if s.hushing {
		began = max(began, s.calledAt) // the roll call woke them
	}
	sweep := time.Duration(n.net.Entries()) * max(n.claim.beat/sweepRate, link.RoundTrip/2)
	return n.now >= began+n.claim.beat/2+sweep+2*n.claim.lag+2*allowance(link)
}

// mayHaveMissed reports that packets are being lost, so that one sweep may not find the only path.
func (n *node) mayHaveMissed(link election.Link) bool {
	return (lossOf(link) > traceOfLoss || n.suspicion.witness.missed > 0) && !n.crowded() && !n.isCongested()
}

// heedInquiry takes a fellow's probe. If it is the first successor's, the inquiry is left to it for a while.
func (n *node) heedInquiry(m *message) {
	s := &n.suspicion
	s.outranked = s.outranked || m.sender.beats(n.rank())
	if m.has(flagWitness) && m.from == n.claim.successors[0] {
		n.send(n.upstream.parent, kindProbe, flagAsking) // another path to the leader, which loss may spare
	}
	if m.from != n.claim.successors[0] || s.shared || s.total > 0 && !s.hushed && !m.has(flagHush) || n.claim.depth > 1 && !n.crowded() {
		return
	}
	if m.hops > n.upstream.hops {
		return // this node vouches for it, so each would wait for the other
	}
	link := n.net.Link(n.upstream.parent)
	s.next = max(n.upstream.beatAt+n.lateAfter(successorCount, link), n.now)
	if s.hushed = m.has(flagHush); s.hushed {
		link.RoundTrip += n.upstream.backlog // the successor may have been last in the leader's queue
		s.next = n.now + hushRounds*n.gapAt(quickPace, link) + 2*allowance(link)
	}
}

// heedFellow takes an answer from a node that follows the same leader and has no newer beat.
func (n *node) heedFellow(m *message) {
	s := &n.suspicion
	if s.total == 0 {
		return
	}
	s.heardFellow = true
	if len(n.tree.children) < maxFanOut {
		n.owe(m.from)
	}
	s.outranked = s.outranked || m.sender.beats(n.rank())
	if n.isFirstSuccessor() && len(s.present) < maxFanOut && !slices.Contains(s.present, m.from) {
		s.present = append(s.present, m.from)
	}
	switch {
	case m.from == s.witness.id:
		s.witness.answered++
		s.witness.pending = max(s.witness.pending-1, 0)
	case m.claim.seq != n.claim.seq:
	case m.hops < n.upstream.hops:
		// Only a node nearer the leader can vouch, so nodes cannot keep a dead leader alive in a circle.
		s.silent, s.vouchedUntil = 0, n.now+n.claim.beat/2
	case s.witness.id == "" && m.hops == n.upstream.hops:
		s.witness.id = m.from
	}
}

// nextHelper has the successors ask each other first, as they are alive and watching. The rest leave them
// in peace.
func (n *node) nextHelper() string {
	place, turn := n.claim.place(n.ID), n.suspicion.around
	if place < successorCount && turn < successorCount && n.upstream.hops == 1 {
		// The first successor is asked last: it has the most to do.
		others := [successorCount][successorCount - 1]int{{1, 2}, {2, 0}, {1, 0}}
		if peer := n.claim.successors[others[place][turn-1]]; peer != "" {
			return peer
		}
	}
	return n.nextNeighbour()
}

// needsFellow reports that an answer of "I am waiting too" would tell this node something.
func (n *node) needsFellow() bool {
	s := &n.suspicion
	return s.witness.id == "" && n.now >= s.vouchedUntil || !s.heardFellow
}
