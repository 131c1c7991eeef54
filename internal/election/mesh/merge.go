package mesh

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
)

// When two islands meet, no follower changes sides. The nodes at the border keep in touch and pass the
// rival's head to their own leader. Each leader counts its island afresh, freezes the result, and yields
// only to a frozen key that beats its own. Both compare the same two keys, so exactly one yields. A
// leader whose key is out of date counts again, but its key can only rise, so that still holds.

const (
	// contactBeats is how long a border link may be silent before it counts as broken.
	contactBeats = 2
	// contestBeats is how long the merge key stays frozen after the last news of a rival.
	contestBeats = 6
	// maxRivalCopies bounds the extra copies of such news on a lossy link.
	maxRivalCopies = 4
	// A leader that has yielded tells the survivor so many times, within so many beats.
	mergeNewsRepeats, mergeNewsBeats = 3, 64
)

// contact is a border node's link to another island, and any node's latest news of a rival.
type contact struct {
	peer           string
	rival          head
	since, heardAt election.Time
	probeAt        election.Time

	olderSeq uint64 // the rival's beats up to this one may be older than the contact
	beating  bool   // a newer one has come, in answer to this node

	passed     head // the last that went up the tree
	passedHeld time.Duration
}

func (c *contact) forget() { *c = contact{probeAt: never} }

// touch notes that the sender follows another leader.
func (n *node) touch(m *message) {
	rival := &m.claim.head
	if n.state == orphan || n.claim.phase != reigning || rival.phase != reigning || rival.id == n.claim.id || n.graves.hold(rival.mark) {
		return
	}
	if n.Lease == nil && rival.tier < n.claim.tier {
		return // that side will come to this one
	}
	c := &n.contact
	switch {
	case c.peer == "" || rival.boot != c.rival.boot && n.isMorePressing(rival, &c.rival):
		c.since, c.probeAt = n.now, n.now
	case rival.boot != c.rival.boot:
		return
	case n.now-c.heardAt > n.contactTimeout():
		c.since = n.now
	}
	c.peer, c.rival, c.heardAt = m.from, *rival, n.now
	n.watchRival(m)
	held := n.now - c.since
	if n.state == following {
		held = min(held, n.steadiness()) // the way to this node's leader must have held too
	}
	news := *rival
	if !c.beating {
		news.tally, news.holding = 0, false // it may be dead, and nobody should yield to its last words
	}
	n.passRival(&news, held)
}

// watchRival looks for a sign of life. Beats are on their way for a while after their leader has died.
func (n *node) watchRival(m *message) {
	c, link := &n.contact, n.net.Link(m.from)
	if n.now == c.since || n.now-c.since < time.Duration(m.hops)*link.RoundTrip {
		c.olderSeq, c.beating = m.claim.seq, false
	}
	prompt := n.now-m.heard <= allowance(link)+n.beat()/calmPace
	c.beating = c.beating || prompt && m.claim.seq > c.olderSeq
}

// isMorePressing chooses between two rivals. One of the same tier can be settled at once.
func (n *node) isMorePressing(a, b *head) bool {
	if (a.tier == n.claim.tier) != (b.tier == n.claim.tier) {
		return a.tier == n.claim.tier
	}
	return a.tier > b.tier || a.tier == b.tier && compareKeys(a, b) > 0
}

// superiorAtHand names a neighbour whose leader has a higher tier than this node, or returns "".
func (n *node) superiorAtHand() string {
	if c := &n.contact; c.rival.tier > n.Tier && n.now-c.heardAt < n.contactTimeout() {
		return c.peer
	}
	return ""
}

func (n *node) contactTimeout() time.Duration {
	return contactBeats*n.beat() + allowance(n.net.Link(n.contact.peer))
}

// keepContact probes the border link, faster while an answer is overdue.
func (n *node) keepContact() {
	c := &n.contact
	quiet := n.now - c.heardAt
	if quiet > 2*n.contactTimeout() {
		n.noteSevered(c.peer)
		c.forget()
		return
	}
	c.probeAt = n.now + n.beat()/2
	if quiet > n.beat()/2+allowance(n.net.Link(c.peer)) {
		c.probeAt = n.now + n.beat()/quickPace
	}
	n.send(c.peer, kindProbe, 0)
}

func (n *node) onRival(m *message) {
	if m.proved && n.shares(&m.claim.head) && n.claim.phase == reigning && m.hops > n.hops() && !n.graves.hold(m.other.mark) {
		n.passRival(&m.other, m.held)
	}
}

// passRival moves news of a rival toward the leader, unless the same news has gone already.
func (n *node) passRival(rival *head, held time.Duration) {
	if n.state == claiming {
		n.confront(rival, held)
		return
	}
	if c := &n.contact; !c.passed.covers(rival.mark) || rival.tally > c.passed.tally || held > c.passedHeld+n.claim.beat/4 {
		c.passed, c.passedHeld = *rival, held
		// Nobody asks for this again, and on a long way the losses multiply.
		for range 1 + min(int(lossOf(n.net.Link(n.upstream.parent))*10), maxRivalCopies) {
			n.tellLeader(kindRival, rival, held)
		}
	}
}

// confront is a leader's answer to a rival whose link has held for so long.
func (n *node) confront(rival *head, held time.Duration) {
	switch {
	case n.holdsLease() || n.hasRestarted(rival):
	case rival.holding:
		n.yield(rival, "holds the lease")
	case rival.tier > n.Tier && n.Lease != nil:
		n.yield(rival, "has a higher tier")
	case rival.tier > n.Tier:
		if min(held, n.hearOfSuperior()) >= n.PreemptDelay {
			n.beginHandover(causeMerged, rival.id, fmt.Sprintf("leader %s has a higher tier, and the link to it has held for %v", rival.id, n.PreemptDelay))
		}
	case rival.tier == n.Tier:
		n.contest(rival)
	}
}

// hasRestarted reports that this node is now talking to another run of a leader.
func (n *node) hasRestarted(h *head) bool {
	link := n.net.Link(h.id)
	return link.Boot != 0 && link.Boot != h.boot && n.now-link.LastHeard < reportBeats*n.Beat
}

// hearOfSuperior returns for how long news of a higher tier has kept coming. The border cannot tell
// whether its news gets through.
func (n *node) hearOfSuperior() time.Duration {
	o := &n.office
	if n.now > o.superiorUntil {
		o.superiorSince = n.now
	}
	o.superiorUntil = n.now + n.newsLife()
	return n.now - o.superiorSince
}

// newsLife is how long a leader waits for more news of a rival.
func (n *node) newsLife() time.Duration {
	return contestBeats*n.Beat + 2*n.claim.lag + n.slowestNeighbour()
}

func (n *node) contest(rival *head) {
	o, c := &n.office, &n.claim
	n.endContestIfQuiet() // after a pause, this news may come before the beat that would have ended it
	o.contestUntil = n.now + n.newsLife()
	switch {
	case c.tally == 0 && c.census == 0:
		n.openCensus()
	case c.census != 0 || rival.tally == 0 || compareKeys(rival, &c.head) <= 0:
	case o.grown || n.now-o.frozenAt > n.newsLife(): // the rival's key may be much newer than this one
		n.openCensus()
	case rival.tally > c.tally:
		n.yield(rival, fmt.Sprintf("has the larger island (%d to %d)", rival.tally, c.tally))
	case rival.reign > c.reign:
		n.yield(rival, "has led for longer")
	default:
		n.yield(rival, "has the better rank")
	}
}

func compareKeys(a, b *head) int {
	return cmp.Or(cmp.Compare(a.tally, b.tally), cmp.Compare(a.reign, b.reign), a.compare(b.rank))
}

func (n *node) endContestIfQuiet() {
	if n.claim.tally != 0 && n.claim.census == 0 && n.now > n.office.contestUntil {
		n.claim.tally, n.claim.reign = 0, 0
	}
}

func (n *node) yield(winner *head, because string) {
	n.retire(causeMerged, winner.id, fmt.Sprintf("islands met, and leader %s %s", winner.id, because))
}

// merges is the news of a merge, on its way from the leader that yielded to the one that stayed.
type merges struct {
	own     head // this node's retired claim
	repeats int
	until   election.Time

	seen    []mark   // on the survivor, to tell of each only once
	pending []string // for the engine to collect
}

func (m *merges) yielded(until election.Time, own head) {
	m.own, m.repeats, m.until = own, mergeNewsRepeats, until
}

func (n *node) announceMerge() {
	if m := &n.merges; m.repeats > 0 && n.now < m.until && n.claim.phase == reigning {
		m.repeats--
		n.tellLeader(kindMerged, &m.own, 0)
	}
}

func (n *node) onMerged(m *message) {
	news := &n.merges
	switch {
	case !n.shares(&m.claim.head) || m.hops <= n.hops():
	case n.state == following:
		n.tellLeader(kindMerged, &m.other, 0)
	case n.leads() && !slices.Contains(news.seen, m.other.mark):
		news.seen = append(news.seen[max(len(news.seen)-maxFanOut, 0):], m.other.mark)
		news.pending = append(news.pending, m.other.id)
		n.office.grown = true
		n.graves.bury(m.other.mark, retired)
	}
}

func (n *node) Merged() (string, bool) {
	pending := n.merges.pending
	if len(pending) == 0 {
		return "", false
	}
	n.merges.pending = pending[1:]
	return pending[0], true
}
