package events

import (
	"bytes"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
)

func TestHistoryKeepsTheNewestWithinItsBound(t *testing.T) {
	const limit, lines = 100, 1000
	h := newHistory(filepath.Join(t.TempDir(), "history"), limit, slog.New(slog.DiscardHandler))
	defer h.queue.Close()
	var all, kept bytes.Buffer
	for i := range lines {
		line := fmt.Sprintln(i)
		if _, err := h.Write([]byte(line)); err != nil {
			t.Fatal(err)
		}
		all.WriteString(line)
	}
	if err := h.copyTo(&kept); err != nil || kept.Len() < limit || kept.Len() > 2*limit || !strings.HasSuffix(all.String(), "\n"+kept.String()) {
		t.Errorf("kept %q, %v", kept.String(), err)
	}
}
