package mesh

import (
	"slices"
	"time"
)

// A census counts an island for a merge. The routine count will not do: it may still hold members that
// left beats ago, perhaps for this very rival, and it counts a branch twice while that changes parents.

// censusBeats is how long a census waits for members that do not answer; longer if links are lossy.
const censusBeats, lossyCensusBeats = 3, reportBeats + lossyGraceBeats

// count is a node's part in a census. It answers only to its collector, wherever it moves in the tree
// meanwhile. The collector heard of the census first, so no node is counted twice.
type count struct {
	census    mark // the beat that opened it
	collector string
	shares    []share
}

// share is the answer of a node whose collector this one is.
type share struct {
	id    string
	tally int
}

func (n *node) openCensus() {
	island := n.summarize()
	beats := time.Duration(censusBeats)
	if island.lossy {
		beats = lossyCensusBeats
	}
	o := &n.office
	o.countBy = n.now + beats*n.Beat + 2*island.lag + time.Duration(island.depth)*n.Beat/reviewDelay
	o.expected, o.grown = island.size, false
	n.reviewSoon()
	n.claim.census = n.seq + 1
	n.joinCensus("")
	n.publish(island)
}

// joinCensus follows each change of the claim, which came from collector.
func (n *node) joinCensus(collector string) {
	if census := (mark{n.claim.boot, n.claim.census}); census.seq != 0 && census != n.count.census {
		n.count = count{census, collector, n.count.shares[:0]}
	}
}

// tally is this node and all that have answered to it, or zero if no census is open.
func (n *node) tally() int {
	if n.claim.census == 0 {
		return 0
	}
	tally := 1
	for _, s := range n.count.shares {
		tally = min(tally+s.tally, maxSize)
	}
	return tally
}

// answerCensus returns what the report to the parent may say. Another collector gets a message of its own.
func (n *node) answerCensus() (tally int) {
	if tally = n.tally(); tally == 0 || n.count.collector == n.upstream.parent {
		return tally
	}
	w := n.compose(0, &n.claim.head)
	w.uint(n.claim.census)
	w.int(tally)
	n.net.Send(n.count.collector, kindCount, *w)
	return 0
}

// collect takes an answer, from a Report or a Count. Answers only grow, so their order does not matter.
func (n *node) collect(m *message) {
	c := &n.count
	if m.summary.tally == 0 || c.census != (mark{m.claim.boot, m.summary.census}) {
		return
	}
	i := slices.IndexFunc(c.shares, func(s share) bool { return s.id == m.from })
	if i < 0 {
		i, c.shares = len(c.shares), append(c.shares, share{id: m.from})
	}
	if m.summary.tally > c.shares[i].tally {
		c.shares[i].tally = m.summary.tally
		n.reviewSoon()
	}
}

// closeCensus freezes the merge key if every member has answered or time is up, and reports whether it did.
// Over lossy links the routine count misses a branch that is between parents, so a fall in it is not believed.
func (n *node) closeCensus(island summary) bool {
	o := &n.office
	complete := island.tally >= island.size && (!island.lossy || island.tally >= o.expected)
	if n.claim.census == 0 || !complete && n.now < o.countBy {
		return false
	}
	n.claim.census, n.claim.tally = 0, max(n.claim.tally, island.tally)
	n.claim.reign = (n.now - o.since).Truncate(n.Beat)
	o.countBy, o.frozenAt = never, n.now
	return true
}
