package group

import (
	"time"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/replica"
)

// edge is one end of an edge of the tree. It sends one table to the peer and receives another.
//
// Invariant: every note on an edge repeats what the peer has yet to acknowledge. So the routine packets alone
// repair any loss, and a packet of its own only makes that sooner.
type edge struct {
	peer    string
	boot    election.Boot
	out, in *replica.Table

	sender   replica.Sender
	receiver replica.Receiver
	known    bool // the peer has said what it has
	owesAck  bool
	midway   bool // the last chunk, in either direction, was one of several, and the next step is this side's

	sentAt   Time         // the last note, even an empty one
	offered  replica.Mark // the table, when the last chunk went
	newsAt   Time         // since when it has been newer than that
	attempts int          // chunks since the peer last answered
}

func newEdge(now Time, peer string, boot election.Boot, out, in *replica.Table) edge {
	return edge{peer: peer, boot: boot, out: out, in: in, sentAt: now, newsAt: election.Never}
}

// behind reports that there is a chunk to send. A peer that has never spoken may be of a release that reads none.
func (e *edge) behind() bool { return e.known && e.sender.Behind(e.out) }

// fill adds this edge's part to a note. With no room it leaves out the chunk.
func (e *edge) fill(now Time, n *note, room int) {
	if !e.known {
		n.flags |= asking
	}
	// An empty table is named until it is filled, in case an older acknowledgement has overtaken that news.
	if e.owesAck || !e.known || e.in.Mark() == (replica.Mark{}) {
		n.flags, n.ack = n.flags|hasAck, e.receiver.Ack(e.in)
	}
	// A parent that is new to its child has none of its rows, so the child need not wait to be told.
	if room > 0 && (e.behind() || n.has(upward) && !e.known && e.attempts == 0) {
		n.flags, n.chunk = n.flags|hasChunk, e.sender.Next(e.out, room)
		e.offered, e.newsAt = e.out.Mark(), election.Never
		e.attempts++
	}
	e.sentAt, e.owesAck, e.midway = now, false, false
}

// take handles a note, and lists the keys that it changed. Only the given author may write the incoming table.
func (e *edge) take(n *note, author election.Boot) (changed []string) {
	if n.has(hasAck) {
		if moved := e.sender.Acknowledge(n.ack); moved || !e.known {
			e.attempts, e.offered = 0, replica.Mark{}
			e.midway = e.midway || n.ack.Offset > 0
		}
		e.known = true
	}
	if n.has(hasChunk) {
		changed = e.receiver.Take(n.chunk, e.in, author)
		e.midway = e.midway || e.receiver.Ack(e.in).Offset > 0
	}
	e.owesAck = e.owesAck || n.has(hasChunk|asking)
	return changed
}

// urgency says how soon an edge's news gets a packet of its own.
type urgency struct {
	eager   bool          // seats depend on it, so it goes at once, and again after a timeout
	wait    time.Duration // otherwise, for a routine packet to take it
	timeout time.Duration
	longest time.Duration // timeout, as that doubles
}

// due is when the edge next needs a packet of its own.
func (e *edge) due(now Time, u urgency) Time {
	switch {
	case e.midway, u.eager && e.owesAck:
		return now
	case u.eager && e.behind() && e.attempts > 0:
		return e.sentAt + min(u.timeout<<min(e.attempts-1, maxDoublings), u.longest)
	case !e.behind() || e.offered == e.out.Mark():
		return election.Never
	case u.eager:
		return now
	}
	e.newsAt = min(e.newsAt, now)
	return e.newsAt + u.wait
}

const maxDoublings = 4
