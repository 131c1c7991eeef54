package events

import (
	"io"
	"log/slog"
	"testing"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/report"
)

func TestCounts(t *testing.T) {
	j := NewJournal(io.Discard, slog.New(slog.DiscardHandler))
	defer j.Close()
	for _, e := range []report.Event{
		{Role: doyen.Follower, Leader: "b"},
		{Role: doyen.Follower},
		{Role: doyen.Follower, Leader: "b"}, // the same leader after a gap is no change
		{Role: doyen.Leader, Leader: "a"},
		{Role: doyen.Leader, Leader: "a", Kind: doyen.Merged},
	} {
		j.Add(e)
	}
	if got, want := j.Counts(), (Counts{Leaders: 2, Promotions: 1, Merges: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOnlyTheLatestAreKept(t *testing.T) {
	j := NewJournal(io.Discard, slog.New(slog.DiscardHandler))
	defer j.Close()
	for term := range uint64(3 * keptInMemory) {
		j.Add(report.Event{Term: term})
	}
	if got := j.Recent(); len(got) != keptInMemory || got[0].Term != 2*keptInMemory {
		t.Errorf("kept %d, from term %d", len(got), got[0].Term)
	}
}
