package mesh

import (
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
)

const (
	maxNeighbours = 32
	maxSevered    = 4

	// A sweep tries the address book once, quickly.
	sweepRate = 32 // entries a beat
	maxSweep  = 1024
	// In a larger group than this, a few links for each node are taken to join it all, and are enough.
	vastGroup, enoughLinks = 512, 4

	// Between sweeps a node tries one entry every so many beats: when its island is whole, and at most
	// when it is not. The smaller of two islands gets through its book in seekCycle beats or so.
	wholeGap, missingGap = 64, 6
	seekCycle            = 16

	// Beats between beacons, with a leader and without.
	settledBeaconGap, unsettledBeaconGap = 64, 2
)

// seeker is how a node finds its links, and how islands find each other. It never stops.
type seeker struct {
	next     election.Time
	cursor   int // in the address book
	sweep    int // entries that the sweep has left
	turn     int
	beaconAt election.Time

	neighbours []string // peers with which a link has worked both ways
	latest     string   // the one heard last
	nearby     int      // the next of them to ask
	severed    []string // neighbours that fell silent: where a split is likeliest to heal

	askBusyUntil election.Time
}

func (n *node) startSeeking() {
	// The boot id is random, so nodes that start together try different peers, at different times.
	n.seeker = seeker{next: n.now, beaconAt: n.now, askBusyUntil: n.now, cursor: int(n.Boot >> 40), turn: int(n.Boot % 1024)}
	n.startSweep()
}

func (n *node) startSweep() {
	n.seeker.sweep, n.seeker.next = min(n.net.Entries(), maxSweep), n.now
}

func (n *node) hasEnoughLinks() bool {
	return n.net.GroupSize() > vastGroup && len(n.seeker.neighbours) >= enoughLinks
}

func (n *node) sweepOn() {
	s, rate := &n.seeker, sweepRate
	if n.state == following && n.isFirstSuccessor() && !n.crowded() {
		rate = max(rate, 3*n.net.Entries()) // it must have asked everybody before it takes over
	}
	batch := min((rate+quickPace-1)/quickPace, s.sweep)
	for range batch {
		n.seekEntry()
	}
	s.sweep -= batch
	s.next = n.now + time.Duration(batch)*n.beat()/time.Duration(rate)
	if rate == sweepRate {
		s.next = max(s.next, n.now+n.drag())
	}
}

func (n *node) seekSoon() { n.seeker.next = min(n.seeker.next, n.now+n.Beat/2) }

func (n *node) seek() {
	s := &n.seeker
	settled := n.hasLeader()
	if n.now >= s.beaconAt {
		n.net.Beacon()
		s.beaconAt = n.now + unsettledBeaconGap*n.Beat
		if settled {
			s.beaconAt = n.now + settledBeaconGap*n.Beat
		}
	}
	if s.sweep > 0 && n.hasEnoughLinks() {
		s.sweep = 0
	}
	if s.sweep > 0 {
		n.sweepOn()
		return
	}
	if c := &n.campaign; c.awaited != "" && !settled {
		n.send(c.awaited, kindProbe, flagAsking)
		c.awaited = ""
	}
	gap := n.seekGap(settled)
	// A long gap is taken in steps, so that a shrinking island shortens it.
	step := min(gap, missingGap*n.beat())
	s.next = n.now + step
	s.turn++
	if gap > step && s.turn%(wholeGap/missingGap) != 0 {
		return
	}
	switch {
	case s.turn%2 == 1 && !settled && len(s.neighbours) > 0, s.turn%4 == 2 && gap < n.beat() && len(s.neighbours) > 0:
		n.send(n.nextNeighbour(), kindProbe, n.seeking())
	case s.turn%2 == 1 && len(s.severed) > 0:
		n.send(s.severed[s.turn/2%len(s.severed)], kindProbe, 0)
	default:
		n.seekEntry()
	}
}

// seekGap shrinks as more of the group is missing.
func (n *node) seekGap(settled bool) time.Duration {
	beat, size := n.beat(), 1
	if n.state != orphan {
		size = n.claim.size
	}
	missing := n.net.GroupSize() - size
	if missing <= 0 && settled {
		return wholeGap * beat
	}
	gap := min(seekCycle*beat/time.Duration(max(missing, 1)), missingGap*beat)
	switch {
	case !settled && n.now-n.campaign.since < seekCycle*beat:
		gap = min(gap, beat/4)
	case size == 1:
		gap = min(gap, beat)
	}
	if n.hasEnoughLinks() {
		return max(gap, 2*beat)
	}
	return max(gap, beat/calmPace, 4*n.drag())
}

// drag is the round trip to the peer heard last. It grows when queues do, and seeking slows with it.
func (n *node) drag() time.Duration {
	return min(n.net.Link(n.seeker.latest).RoundTrip, missingGap*n.beat()/4)
}

// seeking gives the flags of a probe to a peer that may not be there.
func (n *node) seeking() flags {
	switch {
	case n.state == following && n.suspicion.total > 0:
		return n.canvassing()
	case n.state == orphan:
		return n.asking()
	}
	return 0
}

// seekEntry tries the next entry of the address book that is not next to this node in the tree. A sweep
// does not step over those, so that it ends after one lap.
func (n *node) seekEntry() {
	s, entries := &n.seeker, n.net.Entries()
	for range min(entries, maxFanOut) {
		s.cursor = (s.cursor + 1) % entries
		id := n.net.Entry(s.cursor)
		c := n.child(id)
		inTree := n.state == following && id == n.upstream.parent && n.grip() == fresh ||
			n.grip() == fresh && c != nil && c.boot == n.claim.boot
		f, skip := n.seeking(), inTree || id == n.ID && s.sweep == 0
		if n.hasAnswered(id) {
			// It sends the next beat that it gets, but only once.
			f, skip = f|flagQuiet, skip || !n.mayHaveMissed(n.net.Link(n.upstream.parent))
		}
		if !skip {
			n.net.Seek(s.cursor, kindProbe, *n.compose(f, &n.claim.head))
			return
		}
		if s.sweep > 0 {
			return
		}
	}
}

func (n *node) noteNeighbour(peer string) {
	s := &n.seeker
	if len(s.severed) > 0 {
		s.severed = slices.DeleteFunc(s.severed, func(id string) bool { return id == peer })
	}
	s.neighbours, s.latest = remember(s.neighbours, peer, maxNeighbours), peer
}

func (n *node) noteSevered(peer string) {
	n.seeker.severed = remember(n.seeker.severed, peer, maxSevered)
}

// remember adds id to a list that forgets its oldest entry when it is full.
func remember(list []string, id string, limit int) []string {
	if slices.Contains(list, id) {
		return list
	}
	if len(list) == limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, id)
}

// nextNeighbour names the neighbours in turn, passing over the parent, or returns "".
func (n *node) nextNeighbour() string {
	s := &n.seeker
	for range s.neighbours {
		s.nearby = (s.nearby + 1) % len(s.neighbours)
		if peer := s.neighbours[s.nearby]; n.state != following || peer != n.upstream.parent {
			return peer
		}
	}
	return ""
}

// floodNeighbours sends the claim over every link known to work, so that it meets any competing one.
func (n *node) floodNeighbours(except string) {
	body := n.heartbeat(&n.claim, 0)
	for _, peer := range n.seeker.neighbours {
		if peer != except && peer != n.claim.id && n.child(peer) == nil {
			n.net.Send(peer, kindHeartbeat, body)
		}
	}
}

// slowestNeighbour is the longest round trip to a neighbour heard lately.
func (n *node) slowestNeighbour() (roundTrip time.Duration) {
	for _, peer := range n.seeker.neighbours {
		if link := n.net.Link(peer); n.now-link.LastHeard < seekCycle*n.beat() {
			roundTrip = max(roundTrip, link.RoundTrip)
		}
	}
	return min(roundTrip, maxLag)
}
