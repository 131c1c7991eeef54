package mesh

import "time"

// Reports run up the tree, and tell the leader what its island holds.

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
		n.hasNewsForLeader() || n.tree.reportedMulticast != (n.upstream.multicast > 0)
}

// hasNewsForLeader reports that the leader, or candidate, is about to decide by what it is told.
func (n *node) hasNewsForLeader() bool {
	return n.claim.census != 0 || n.isShort() || n.tree.reported.straggler || n.challenges() && n.tree.reported.challenger.id == ""
}

// isShort reports that the leader counts too few nodes, and will step down unless more report.
func (n *node) isShort() bool { return n.claim.phase == reigning && !n.mayLead(n.claim.size) }

// reportCopies insists once a repeated report has gone unheard too, if the leader may need this node's count.
func (n *node) reportCopies(m *message) int {
	patience := n.reportPeriod() + 2*n.claim.beat
	if n.isShort() {
		patience = n.claim.beat * 3 / 2
	}
	if n.MinIsland > 1 && n.now-m.heard > patience+allowance(n.net.Link(m.from)) {
		return insistence
	}
	return 1
}

func (n *node) report() {
	n.tree.reported, n.tree.reportedAt, n.tree.reviewAt = n.summarize(), n.now, never
	var f flags
	if n.tree.reportedMulticast = n.upstream.multicast > 0; n.tree.reportedMulticast {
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
