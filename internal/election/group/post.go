package group

import (
	"github.com/doyen/doyen/internal/election"
)

// This file sends and receives notes.

// post is the state of that.
type post struct {
	early  early
	buffer []byte

	freeAt       Time // the channel has had time for the last packet
	uplinkAt     Time
	childrenAt   Time // no child needs anything before this
	tableChanged bool // since the children were last looked at
}

// early is a note from a peer that the packet which carried it may be about to make a parent or a child.
type early struct {
	from string
	note
}

const (
	// narrowChunk is how many bytes a note adds on a channel that has little room.
	narrowChunk = 96
	// burst is how many packets may go at once.
	burst = 16
)

// Receive takes a note, before mesh gets the packet that carried it. The bytes must last until [Node.Settle].
// SentAfter is the earliest time at which the packet can have been sent.
func (n *Node) Receive(now Time, from string, bytes []byte, sentAfter Time) error {
	var in note
	if err := in.decode(bytes, sentAfter); err != nil {
		return err
	}
	n.now = now
	if in.has(probing) {
		n.net.SendNote(from, (&note{flags: upward}).append(now, n.post.buffer[:0]))
	}
	if in.has(hasAck|hasChunk) && !n.take(from, &in) {
		n.post.early = early{from, in}
	}
	if in.has(hasRenewal) && n.directory == nil {
		n.renew(in.renewal)
	}
	return nil
}

// take hands a note to its edge, and reports whether there is one.
func (n *Node) take(from string, in *note) bool {
	if !in.has(upward) {
		if n.uplink == nil || from != n.uplink.peer {
			return false
		}
		if in.has(hasChunk) {
			n.contact.servedAt = n.now
		}
		if n.uplink.take(in, n.tree.Boot) != nil && !in.has(hasRenewal) {
			n.renew(n.renewal)
		}
		return true
	}
	c := n.subtree.children[from]
	if c != nil && c.boot != n.net.Link(from).Boot {
		n.close(c)
		c = nil
	}
	if c == nil {
		return false
	}
	for _, key := range c.take(in, c.boot) {
		c.changedAt = n.now
		n.subtree.merge(n.now, key)
	}
	c.dueAt, n.post.childrenAt = n.now, n.now
	return true
}

// takeEarlyNote returns how many children it has added.
func (n *Node) takeEarlyNote() (opened int) {
	e := &n.post.early
	if e.from == "" {
		return 0
	}
	if e.has(upward) && n.subtree.children[e.from] == nil && n.open(e.from) != nil {
		opened++
	}
	if n.take(e.from, &e.note) {
		if opened > 0 {
			n.subtree.merge(n.now, memberPrefix+e.from)
		}
		*e = early{}
	}
	return opened
}

// Append adds the note, if there is one, for a heartbeat or a report with so much room. With no peer named, it is
// for a multicast.
func (n *Node) Append(now Time, to string, dst []byte, room int) []byte {
	n.follow(now)
	if room < maxNoteHeader {
		return dst
	}
	return n.compose(to, dst, room)
}

func (n *Node) compose(to string, dst []byte, room int) []byte {
	var out note
	if room -= maxNoteHeader; !n.tree.Pace.Wide() && n.tree.Pace.Cost > n.tree.Pace.Beat/narrowBelow {
		room = min(room, narrowChunk)
	}
	if limit := n.settings.MaxPacket; limit != 0 {
		room = min(room, limit) // or the heartbeat that carries the chunk would seldom arrive whole
	}
	if n.uplink != nil && to == n.uplink.peer {
		out.flags = upward
		n.uplink.fill(n.now, &out, room)
	} else {
		if c := n.subtree.children[to]; c != nil {
			if !n.serves(c) {
				room = 0
			}
			c.fill(n.now, &out, room)
			if out.has(hasChunk) {
				c.dueAt, n.post.childrenAt = n.now, n.now
			}
		}
		if n.seated && n.renewal.Digest != 0 {
			out.flags, out.renewal = out.flags|hasRenewal, n.renewal
		}
	}
	if out.flags&^upward == 0 {
		return dst
	}
	return out.append(n.now, dst)
}

// narrowBelow is the packets a beat below which a channel is taken for a radio, where long packets cost more.
const narrowBelow = 256

// serves reports that a child is to get the table: it is the present leader's, and has room for the child.
func (n *Node) serves(c *child) bool {
	return n.table.Mark().Author == n.tree.Boot && (n.tree.Size <= MaxMembers || n.table.Get(memberPrefix+c.peer) != "")
}

// send gives a peer's note a packet of its own, once that is due and the channel has room. It returns when to try
// again, or now if it has sent.
func (n *Node) send(to string, due Time) Time {
	p := n.tree.Pace
	gap := p.RollCallGap(1)
	if n.post.freeAt = max(n.post.freeAt, n.now-burst*gap); !p.Wide() {
		gap, n.post.freeAt = p.GreetingGap(p.Size), max(n.post.freeAt, n.now)
		if n.directory != nil && n.eager {
			gap = p.GreetingGap(1)
		}
	}
	if due = max(due, n.post.freeAt); due > n.now {
		return due
	}
	n.post.freeAt += gap
	if n.post.buffer = n.compose(to, n.post.buffer[:0], election.MaxBody); len(n.post.buffer) == 0 {
		n.post.buffer = (&note{flags: upward}).append(n.now, n.post.buffer)
	}
	n.net.SendNote(to, n.post.buffer)
	return n.now
}

func (n *Node) urgency(link election.Link, wait Time) urgency {
	p := n.tree.Pace
	return urgency{n.eager, wait + 4*p.Round(), p.Timeout(link), 2 * pulse(p)}
}

func (n *Node) tendUplink() {
	n.post.uplinkAt = election.Never
	e := n.uplink
	if e == nil || !n.eager && !e.midway && !e.behind() {
		return
	}
	// The election reports a change of the subtree after a moment, and so takes the note along.
	u := n.urgency(n.net.Link(e.peer), 3*n.tree.Pace.Moment())
	due := func() Time {
		if e.known && len(n.holder.Offers()) > 0 || n.holder.Busy() {
			return min(e.due(n.now, u), e.sentAt+pulse(n.tree.Pace))
		}
		return e.due(n.now, u)
	}
	if n.post.uplinkAt = n.send(e.peer, due()); n.post.uplinkAt == n.now {
		n.post.uplinkAt = due()
	}
}

// tendChildren reports whether it has changed the subtree.
func (n *Node) tendChildren() (changed bool) {
	all, before := n.post.tableChanged, n.subtree.table.Mark()
	if !all && n.now < n.post.childrenAt {
		return false
	}
	n.post.tableChanged, n.post.childrenAt = false, election.Never
	ended := false
	for _, c := range n.subtree.branches {
		if all || n.now >= c.dueAt {
			c.dueAt = n.tend(c)
		}
		n.post.childrenAt, ended = min(n.post.childrenAt, c.dueAt), ended || n.now >= c.endsAt
	}
	if ended {
		n.subtree.prune(n.now)
	}
	return n.subtree.table.Mark() != before
}

// tend does what is due for one child, and returns when more is.
func (n *Node) tend(c *child) Time {
	due, link := election.Never, n.net.Link(c.peer)
	if n.subtree.isOpen(c) && c.boot != link.Boot {
		n.close(c)
	}
	if n.subtree.isOpen(c) {
		due = n.watch(c, link)
	}
	switch {
	case n.now >= c.endsAt:
		n.subtree.mergeAll(n.now, c)
		return due
	case c.endsAt != election.Never:
		return min(due, c.endsAt)
	case !n.serves(c) && !c.owesAck:
		return due
	}
	u := n.urgency(link, n.tree.Pace.Beat+2*n.tree.Pace.Moment())
	at := n.send(c.peer, c.due(n.now, u))
	if at == n.now {
		at = c.due(n.now, u)
	}
	return min(due, at)
}

// watch checks on a child that offers or holds seats.
func (n *Node) watch(c *child, link election.Link) Time {
	if !n.eager || decodeSigned(c.rows.Get(offersPrefix+c.peer)).body == "" {
		if c.watching = false; c.missed {
			n.subtree.restore(n.now, c)
		}
		return election.Never
	}
	probe, silent, due := c.check(n.now, n.tree.Pace, link, n.settings.Patience)
	switch missed := c.endsAt != election.Never; {
	case probe:
		n.net.SendNote(c.peer, (&note{flags: probing}).append(n.now, n.post.buffer[:0]))
	case silent && !missed:
		n.subtree.miss(n.now, c, n.now+n.grace(link))
	case !silent && missed:
		n.subtree.restore(n.now, c)
	}
	return due
}
