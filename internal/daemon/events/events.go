// Package events keeps the record of a node's events: the events file, the latest few, and their counts.
package events

import (
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/report"
	"github.com/doyen/doyen/internal/daemon/spool"
)

const keptInMemory = 50

// Counts are totals since the start.
type Counts struct {
	Leaders    uint64 // times that a node other than the last known leader was named
	Promotions uint64 // times that this node became leader
	Merges     uint64
	Lost       uint64 // events that did not reach the file
}

// Journal is safe for concurrent use, and no method but Close waits for the file.
type Journal struct {
	out *spool.Writer

	mu         sync.Mutex
	recent     []report.Event
	counts     Counts
	lastLeader string
	leading    bool
}

// NewJournal writes one JSON line to out for each event.
func NewJournal(out io.Writer, log *slog.Logger) *Journal {
	return &Journal{out: spool.New(out, func(err error) {
		log.Error("events are being lost; check the --events file", "error", err)
	})}
}

// Add records an event.
func (j *Journal) Add(e report.Event) {
	_ = json.NewEncoder(j.out).Encode(e) // one write, to a spool, which never fails

	j.mu.Lock()
	defer j.mu.Unlock()
	j.recent = append(j.recent[max(0, len(j.recent)-keptInMemory+1):], e)
	if e.Kind == doyen.Merged {
		j.counts.Merges++
	}
	if e.Leader != "" && e.Leader != j.lastLeader {
		j.lastLeader = e.Leader
		j.counts.Leaders++
	}
	if e.Role == doyen.Leader && !j.leading {
		j.counts.Promotions++
	}
	j.leading = e.Role == doyen.Leader
}

// Recent returns the latest events, oldest first.
func (j *Journal) Recent() []report.Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.recent)
}

// Counts returns the totals.
func (j *Journal) Counts() Counts {
	j.mu.Lock()
	defer j.mu.Unlock()
	counts := j.counts
	counts.Lost = j.out.Lost()
	return counts
}

// Close waits a moment for the last lines to be written.
func (j *Journal) Close() { j.out.Close() }
