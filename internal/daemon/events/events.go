// Package events keeps the record of a node's events: the events file, the history, the latest few, and their counts.
package events

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/report"
	"github.com/doyen/doyen/internal/daemon/spool"
)

const (
	keptInMemory = 50
	watchBacklog = 128
)

// Counts are totals since the start.
type Counts struct {
	Leaders    uint64 // times that a node other than the last known leader was named
	Promotions uint64 // times that this node became leader
	Merges     uint64
	Lost       uint64 // events that did not reach the file
}

// Exit is one way in which a post's command has ended by itself.
type Exit struct {
	Seat   string // empty for the leader's
	Status int
	Signal string
}

// Journal is safe for concurrent use, and no method but Close and History waits for a file.
//
// Readers that were written before the daemon had kinds of event of its own get those only if they ask for
// all, or once the journal is [Journal.Widen]ed.
type Journal struct {
	out     *spool.Writer
	history *history // nil if none is kept

	mu         sync.Mutex
	wide       bool
	recent     map[bool][]report.Event // by whether they are of all kinds
	watchers   map[chan report.Event]bool
	counts     Counts
	exits      map[Exit]uint64
	lastLeader string
	leading    bool
}

// NewJournal writes one JSON line to out for each event, and to the history at a path, unless that is empty.
func NewJournal(out io.Writer, historyPath string, log *slog.Logger) *Journal {
	j := &Journal{recent: map[bool][]report.Event{}, watchers: map[chan report.Event]bool{}, exits: map[Exit]uint64{}}
	j.out = spool.New(out, func(err error) { log.Error("events are being lost; check the --events file", "error", err) })
	if historyPath != "" {
		j.history = newHistory(historyPath, historyLimit, log)
	}
	return j
}

// Widen gives every kind of event to every reader from now on.
func (j *Journal) Widen() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.wide = true
}

// Add records an event.
func (j *Journal) Add(e report.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	// Each is one write, to a spool, which never fails.
	if j.history != nil {
		_ = json.NewEncoder(j.history.queue).Encode(e)
	}
	j.keep(true, e)
	if j.wide || e.OfElection() {
		_ = json.NewEncoder(j.out).Encode(e)
		j.keep(false, e)
	}
	if e.OfElection() {
		j.count(e)
		return
	}
	if e.Kind == report.Exited {
		j.exits[Exit{e.Seat, *e.ExitStatus, e.Signal}]++
	}
	for watcher, all := range j.watchers {
		if (all || j.wide) && len(watcher) < cap(watcher) {
			watcher <- e
		}
	}
}

func (j *Journal) keep(all bool, e report.Event) {
	j.recent[all] = append(j.recent[all][max(0, len(j.recent[all])-keptInMemory+1):], e)
}

func (j *Journal) count(e report.Event) {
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

// WatchOwn delivers the daemon's own events until ctx ends. The election's come from the node itself.
func (j *Journal) WatchOwn(ctx context.Context, all bool) <-chan report.Event {
	watcher := make(chan report.Event, watchBacklog)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.watchers[watcher] = all
	context.AfterFunc(ctx, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.watchers, watcher)
	})
	return watcher
}

// Recent returns the latest events, oldest first.
func (j *Journal) Recent(all bool) []report.Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.recent[all])
}

// History writes what is kept of the past as JSON lines, oldest first. With no file, that is the latest events.
func (j *Journal) History(out io.Writer) error {
	if j.history != nil {
		return j.history.copyTo(out)
	}
	for _, e := range j.Recent(true) {
		if err := json.NewEncoder(out).Encode(e); err != nil {
			return err
		}
	}
	return nil
}

// Exits counts the times that a command has ended by itself.
func (j *Journal) Exits() map[Exit]uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.exits)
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
func (j *Journal) Close() {
	j.out.Close()
	if j.history != nil {
		j.history.queue.Close()
	}
}
