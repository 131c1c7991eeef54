package mesh

import (
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
)

const (
	// A follower reports every so many beats. It does so every beat over a lossy link.
	reportBeats          = 4
	multicastReportBeats = 8
	// graceBeats is how overdue a report may be before either end stops trusting the link.
	graceBeats = 3
	// lossyGraceBeats is added to that before a child on a lossy link is no longer counted.
	lossyGraceBeats = 16
	// multicastMemory is how many beats may miss the multicast before a child asks for unicast again.
	multicastMemory = 4

	// maxFanOut bounds a node's children, except for those that have no other way in.
	maxFanOut = 200
	// reviewDelay, a fraction of a beat, gathers several changes below into one report.
	reviewDelay = 16
)

// child is a node that gets this one's beats.
type child struct {
	id    string
	until election.Time // it gets beats until then, which any request prolongs
	once  bool          // it has only asked for the next beat
	boot  election.Boot // of the claim that it reported on; zero if it is not to be counted
	summary
	countUntil election.Time // only a report prolongs this, as a deaf node goes on asking
	seq        uint64        // where the report was made, to tell an overtaken Detach
	hops       int

	eligible  bool
	multicast bool
	// A child that hears multicast needs a unicast beat only to acknowledge its reports.
	reportedAt, acknowledged election.Time
}

type tree struct {
	children             []child
	reported             summary
	reportedMulticast    bool // so the parent expects reports less often
	reportedAt, reviewAt election.Time
}

// hasLongBook reports that there are too many known peers to send to them all at once.
func (n *node) hasLongBook() bool { return n.net.GroupSize() > maxFanOut }

// crowded reports that the island is too large for a roll call, or the address book for finding it.
func (n *node) crowded() bool { return n.claim.size > maxFanOut || n.net.GroupSize() > vastGroup }

func (n *node) child(id string) *child {
	for i := range n.tree.children {
		if n.tree.children[i].id == id {
			return &n.tree.children[i]
		}
	}
	return nil
}

// hasRoomFor keeps a full node silent, so that the asker settles under another.
func (n *node) hasRoomFor(m *message) bool {
	return len(n.tree.children) < maxFanOut || m.has(flagStranded) ||
		n.claim.place(m.from) < successorCount || n.child(m.from) != nil
}

// owe notes that peer is to get the next beat.
func (n *node) owe(peer string) *child {
	c := n.child(peer)
	if c == nil {
		n.tree.children = append(n.tree.children, child{id: peer, once: true, until: n.now})
		c = &n.tree.children[len(n.tree.children)-1]
	}
	c.until = max(c.until, n.now+graceBeats*n.beat())
	c.multicast = false
	return c
}

// offer sends peer this node's claim, and owes it the next beat in case its report is lost.
func (n *node) offer(peer string) {
	n.net.Send(peer, kindHeartbeat, n.heartbeat(&n.claim, n.standingOf(n.owe(peer))&flagCounted))
}

// standingOf tells a child what this node takes it for.
func (n *node) standingOf(c *child) flags {
	switch {
	case c.once:
		return 0
	case c.boot == n.claim.boot:
		return flagFed | flagCounted
	}
	return flagFed
}

func (n *node) dropChild(id string) {
	if c := n.child(id); c != nil {
		n.uncount(c)
		n.tree.children = slices.DeleteFunc(n.tree.children, func(c child) bool { return c.id == id })
	}
}

func (n *node) uncount(c *child) {
	if c.boot != 0 {
		c.boot = 0
		n.reviewSoon()
	}
}

func (n *node) expireChildren() {
	cutoff := n.now - queueAllowance*n.backlog()
	for i := 0; i < len(n.tree.children); i++ {
		c := &n.tree.children[i]
		if c.boot != 0 && c.countUntil < cutoff {
			n.noteSevered(c.id)
			n.uncount(c)
		}
		if c.until < cutoff {
			n.dropChild(c.id)
			i--
		}
	}
}

// relay passes the claim's newest beat to the children.
func (n *node) relay() {
	if len(n.tree.children) == 0 {
		return
	}
	n.expireChildren()
	routine := n.state == claiming && n.claim.phase != retired
	var body []byte
	var encoded flags
	for i := range n.tree.children {
		c := &n.tree.children[i]
		if routine && c.multicast && c.boot == n.claim.boot && c.reportedAt-c.acknowledged < reportBeats*n.Beat {
			continue
		}
		if f := n.standingOf(c); body == nil || f != encoded {
			body, encoded = n.heartbeat(&n.claim, f), f
		}
		c.acknowledged = c.reportedAt
		n.net.Send(c.id, kindHeartbeat, body)
	}
	n.tree.children = slices.DeleteFunc(n.tree.children, func(c child) bool { return c.once })
}

func (n *node) onReport(m *message) error {
	if !n.shares(&m.claim.head) {
		if n.isWanted(m) {
			n.offer(m.from)
		} else {
			n.meet(m)
			n.send(m.from, kindAnswer, 0)
		}
		return nil
	}
	n.collect(m)
	if n.state == following && m.from == n.upstream.parent {
		return nil // sent before the two changed places
	}
	link := n.net.Link(m.from)
	s := m.summary
	s.depth, s.lag = min(s.depth+1, MaxPeers), min(s.lag+link.RoundTrip, maxLag)
	s.lossy = s.lossy || lossOf(link) > lossyAbove

	c := n.owe(m.from)
	if c.boot != n.claim.boot || s.differs(c.summary) {
		n.reviewSoon()
	}
	c.once, c.boot, c.summary, c.reportedAt = false, n.claim.boot, s, n.now
	c.eligible, c.multicast = m.has(flagEligible), m.has(flagMulticast)
	beats := reportBeats + graceBeats
	if c.multicast {
		beats = multicastReportBeats + graceBeats
	}
	if lossOf(link) > lossyAbove {
		beats += lossyGraceBeats
	}
	c.until = n.now + time.Duration(beats)*n.beat() + allowance(link)
	c.countUntil, c.seq, c.hops = c.until, m.claim.seq, m.hops
	if n.Lease != nil && len(m.answer) > 0 {
		return n.Lease.OnAnswer(n.now, m.answer)
	}
	return nil
}

func (n *node) onDetach(m *message) {
	switch c := n.child(m.from); {
	case c == nil:
	case c.boot == m.claim.boot && (m.claim.seq < c.seq || m.claim.seq == c.seq && m.hops > c.hops):
		// It has come back since it sent this.
	case m.has(flagKeep):
		n.uncount(c)
	default:
		n.dropChild(m.from)
	}
	if !n.shares(&m.claim.head) {
		n.meet(m)
	}
}
