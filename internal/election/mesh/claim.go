package mesh

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/doyen/doyen/internal/election"
)

// rank orders the nodes that may lead. The zero value is below them all.
type rank struct {
	id             string
	tier, priority int
}

func (r rank) compare(other rank) int {
	return cmp.Or(cmp.Compare(r.tier, other.tier), cmp.Compare(r.priority, other.priority), strings.Compare(r.id, other.id))
}

func (r rank) beats(other rank) bool { return r.compare(other) > 0 }

// mark names one beat of one run of a node. A run's sequence numbers rise through all its terms, so the
// newest beat of a run always tells the truth about it.
type mark struct {
	boot election.Boot
	seq  uint64
}

// covers reports that other is the same beat or an earlier one of the same run.
func (m mark) covers(other mark) bool { return m.boot == other.boot && m.seq >= other.seq }

type phase uint8

const (
	standing phase = iota // a candidate's claim
	reigning
	retired // the last beat of a claim
)

// head is the part of a claim that every message carries: enough to compare two claims.
type head struct {
	mark
	rank
	phase    phase
	term     uint64
	succeeds mark // the last beat of the leader whose place it takes
	holding  bool // the lease, in majority mode

	// The merge key, frozen by a census so that both sides compare the same numbers.
	tally int // zero until the census closes
	reign time.Duration
}

// successorCount is how many of the next best nodes a claim names.
const successorCount = 3

// claim is what a leader or candidate says in one beat. Relays pass it on unchanged.
type claim struct {
	head
	beat       time.Duration
	size       int           // of the island
	depth      int           // of the tree
	lag        time.Duration // the longest round trip down the tree
	census     uint64        // the beat that opened the census now under way, or zero
	successors [successorCount]string
	meta       string
	cause      cause  // why it or the last leader retired, or why a candidate cannot win
	heir       string // who should lead next
	request    []byte // the lease's
	extra      []byte // for later releases
}

// copyFrom reuses c's buffers, as other's belong to a packet.
func (c *claim) copyFrom(other *claim) {
	request, extra := append(c.request[:0], other.request...), append(c.extra[:0], other.extra...)
	*c = *other
	c.request, c.extra = request, extra
}

// place is id's position among the successors, or successorCount.
func (c *claim) place(id string) int {
	if i := slices.Index(c.successors[:], id); i >= 0 {
		return i
	}
	return successorCount
}

// grip is how firmly a node holds its claim.
type grip uint8

const (
	lost  grip = iota // it is an orphan; the claim is its last one, if any
	late              // the next beat is overdue
	fresh             // it makes the claim, or has just heard it
)

// displaces reports whether a node should leave held for offered with no more ado. Two live leaders
// never displace each other here: that takes a merge, which the leaders decide.
func displaces(offered, held *head, g grip, heldIsOwn bool) bool {
	switch {
	case offered.phase == retired:
		return false
	case g == lost:
		return !held.covers(offered.mark)
	case held.phase == standing:
		return offered.phase == reigning || offered.beats(held.rank)
	}
	// A follower with a beat newer than the one that the successor gave up on knows that it was wrong.
	return !heldIsOwn && offered.phase == reigning && offered.succeeds.covers(held.mark)
}

// graves holds the last beats of claims that this node has left. Only a newer beat revives one, so a dead
// leader's claim cannot circulate, nor a candidate's from before its rank fell.
type graves struct {
	leaders, candidates plot // apart, so that a busy election does not push a leader out
	// farewell is the last retired claim, kept for nodes that missed it.
	farewell claim
}

func (g *graves) bury(m mark, p phase) {
	if p == standing {
		g.candidates.add(m)
	} else {
		g.leaders.add(m)
	}
}

func (g *graves) hold(m mark) bool { return g.leaders.covers(m) || g.candidates.covers(m) }

// plot keeps the newest mark of the last few runs.
type plot struct {
	marks [4]mark
	next  int
}

func (p *plot) add(m mark) {
	for i := range p.marks {
		if p.marks[i].boot == m.boot {
			p.marks[i].seq = max(p.marks[i].seq, m.seq)
			return
		}
	}
	p.marks[p.next] = m
	p.next = (p.next + 1) % len(p.marks)
}

func (p *plot) covers(m mark) bool {
	return slices.ContainsFunc(p.marks[:], func(grave mark) bool { return grave.covers(m) })
}
