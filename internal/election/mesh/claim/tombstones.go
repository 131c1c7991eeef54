package claim

import (
	"slices"

	"github.com/doyen/doyen/internal/election"
)

// Tombstones remembers the last beat of each of the last few claims that a node gave up, so that a dead
// claim cannot go round in a circle. Four is enough, as copies of a claim die out within one patience.
type Tombstones struct {
	marks [4]Mark
	next  int
}

// Add gives up m and every earlier beat of its run.
func (t *Tombstones) Add(m Mark) {
	for i := range t.marks {
		if t.marks[i].Boot == m.Boot {
			t.marks[i].Seq = max(t.marks[i].Seq, m.Seq)
			return
		}
	}
	t.marks[t.next] = m
	t.next = (t.next + 1) % len(t.marks)
}

// Cover reports that m was given up.
func (t *Tombstones) Cover(m Mark) bool {
	return slices.ContainsFunc(t.marks[:], func(last Mark) bool { return last.Covers(m) })
}

// Know reports that some beat of a run was given up.
func (t *Tombstones) Know(run election.Boot) bool { return t.Cover(Mark{Boot: run}) }
