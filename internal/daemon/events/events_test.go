package events

import (
	"bytes"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/report"
)

func TestCounts(t *testing.T) {
	j := NewJournal(io.Discard, "", slog.New(slog.DiscardHandler))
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
	j := NewJournal(io.Discard, "", slog.New(slog.DiscardHandler))
	defer j.Close()
	for term := range uint64(3 * keptInMemory) {
		j.Add(report.Event{Term: term})
	}
	if got := j.Recent(false); len(got) != keptInMemory || got[0].Term != 2*keptInMemory {
		t.Errorf("kept %d, from term %d", len(got), got[0].Term)
	}
}

func TestNewKindsReachOnlyThoseWhoAsk(t *testing.T) {
	var file bytes.Buffer
	j := NewJournal(&file, "", slog.New(slog.DiscardHandler))
	old, asking := j.WatchOwn(t.Context(), false), j.WatchOwn(t.Context(), true)
	j.Add(report.Event{Kind: report.StandbyChanged})
	if len(old) != 0 || len(asking) != 1 || len(j.Recent(false)) != 0 || len(j.Recent(true)) != 1 {
		t.Error("before the node has a seat, the event should reach only those who ask")
	}
	j.Widen()
	j.Add(report.Event{Kind: report.SeatChanged})
	j.Close()
	if len(old) != 1 || len(j.Recent(false)) != 1 || strings.Count(file.String(), "\n") != 1 {
		t.Errorf("afterwards it should reach all; the file has %q", file.String())
	}
}
