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

// summary describes a subtree.
type summary struct {
	size, depth int
	lag         time.Duration
	lossy       bool
	best        [successorCount]rank
	challenger  rank // the best node that would preempt the leader
	straggler   bool // a node in it sees one

	census uint64
	tally  int // nodes that have answered that census through this one
}

// differs ignores the measurements, which drift all the time and can wait for a routine report.
func (s summary) differs(other summary) bool {
	s.lag, s.lossy = other.lag, other.lossy
	return s != other
}

func (s *summary) consider(r rank) {
	for i := range s.best {
		if r.id == s.best[i].id {
			return // a node that has just moved shows up under two children
		}
		if r.beats(s.best[i]) {
			r, s.best[i] = s.best[i], r
		}
	}
}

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

// summarize describes the tree below this node. A claimant is not its own successor.
func (n *node) summarize() summary {
	s := summary{size: 1, straggler: n.seesStraggler(), census: n.claim.census, tally: n.tally()}
	if n.state == following && n.canLead() {
		s.best[0] = n.rank()
	}
	if n.challenges() {
		s.challenger = n.rank()
	}
	if n.claim.phase == standing {
		s.lag = n.slowestNeighbour() // the wave may still be crossing that link
	}
	for i := range n.tree.children {
		c := &n.tree.children[i]
		if c.boot != n.claim.boot {
			continue
		}
		s.size, s.depth = min(s.size+c.size, maxSize), max(s.depth, c.depth)
		s.lag, s.lossy = max(s.lag, c.lag), s.lossy || c.lossy
		s.straggler = s.straggler || c.straggler && n.claim.phase == standing
		for _, r := range c.best {
			s.consider(r)
		}
		if c.challenger.beats(s.challenger) {
			s.challenger = c.challenger
		}
	}
	return s
}

func (n *node) reportPeriod() time.Duration {
	if n.state == following && n.upstream.multicast > 0 {
		return multicastReportBeats * n.claim.beat
	}
	return reportBeats * n.beat()
}

// reportIsDue needs no timer. Each beat shows whether the parent counts this node and when it last heard
// it, so a lost report is sent again with the next beat.
func (n *node) reportIsDue(m *message) bool {
	sinceReport := n.now - n.tree.reportedAt
	if m.backlog > n.claim.beat/2 && sinceReport < n.claim.beat+2*m.backlog {
		return false // the last may still be waiting its turn, and another would only lengthen the queue
	}
	link := n.net.Link(m.from)
	routine := n.reportPeriod() - n.claim.beat/2
	unacknowledged := routine + link.RoundTrip
	if m.multicast {
		unacknowledged += n.claim.beat // this beat's acknowledgement comes apart, and may come after it
	}
	return sinceReport > routine || n.now-m.heard > unacknowledged || lossOf(link) > lossyAbove ||
		!m.multicast && !m.has(flagCounted) && sinceReport > link.RoundTrip ||
		n.claim.census != 0 || n.tree.reported.straggler || n.challenges() && n.tree.reported.challenger.id == ""
}

// reportCopies insists once a repeated report has gone unheard too, if the leader may need this node's count.
func (n *node) reportCopies(m *message) int {
	if n.MinIsland > 1 && n.now-m.heard > n.reportPeriod()+2*n.claim.beat+allowance(n.net.Link(m.from)) {
		return insistence
	}
	return 1
}

func (n *node) report() {
	n.tree.reported, n.tree.reportedAt, n.tree.reviewAt = n.summarize(), n.now, never
	var f flags
	if n.upstream.multicast > 0 {
		f = flagMulticast
	}
	if n.tree.reported.straggler {
		f |= flagStraggler
	}
	n.answer = n.answer[:0]
	if n.Lease != nil && n.claim.phase == reigning {
		n.answer = n.Lease.Answer(n.now, n.answer)
	}
	s := n.tree.reported
	s.tally = n.answerCensus()
	w := n.compose(f, &n.claim.head)
	w.summary(&s)
	w.bytes(n.answer)
	n.net.Send(n.upstream.parent, kindReport, *w)
}

func (n *node) reviewSoon() {
	n.tree.reviewAt = min(n.tree.reviewAt, n.now+n.beat()/reviewDelay)
}

// review acts on a change in the subtree ahead of the next routine report or beat.
func (n *node) review() {
	n.tree.reviewAt = never
	switch n.state {
	case following:
		if n.summarize().differs(n.tree.reported) {
			n.report()
		}
	case claiming:
		n.reviewIsland()
	}
}
