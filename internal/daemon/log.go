package daemon

import (
	"context"
	"io"
	"log/slog"
	"os"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/doyen/doyen/internal/daemon/config"
)

// priorities are the prefixes from which systemd's journal takes a line's level; see sd-daemon(3).
var priorities = map[slog.Level]string{slog.LevelDebug: "<7>", slog.LevelInfo: "<6>", slog.LevelWarn: "<4>", slog.LevelError: "<3>"}

func isJournal(out io.Writer) bool {
	is, _ := journal.StderrIsJournalStream() // a variable that makes no sense names no journal
	return is && out == io.Writer(os.Stderr)
}

// ErrorOutput is standard error, for a message that ends the program. Each write is one error to the journal.
func ErrorOutput() io.Writer {
	if isJournal(os.Stderr) {
		return prefixed{priorities[slog.LevelError], os.Stderr}
	}
	return os.Stderr
}

func newLogger(out io.Writer, s *config.Settings, toJournal bool) *slog.Logger {
	var least slog.Level
	_ = least.UnmarshalText([]byte(s.LogLevel)) // one of slog's own names
	handler := func(out io.Writer) slog.Handler {
		if s.LogFormat == "json" {
			return slog.NewJSONHandler(out, &slog.HandlerOptions{Level: least})
		}
		return slog.NewTextHandler(out, &slog.HandlerOptions{Level: least})
	}
	if !toJournal {
		return slog.New(handler(out))
	}
	var handlers []slog.Handler
	for level, prefix := range priorities {
		handlers = append(handlers, oneLevel{handler(prefixed{prefix, out}), level})
	}
	return slog.New(slog.NewMultiHandler(handlers...))
}

// oneLevel is a handler that takes the records of one level alone.
type oneLevel struct {
	slog.Handler
	level slog.Level
}

func (h oneLevel) Enabled(ctx context.Context, level slog.Level) bool {
	return level == h.level && h.Handler.Enabled(ctx, level)
}

func (h oneLevel) WithAttrs(attrs []slog.Attr) slog.Handler {
	return oneLevel{h.Handler.WithAttrs(attrs), h.level}
}

func (h oneLevel) WithGroup(name string) slog.Handler {
	return oneLevel{h.Handler.WithGroup(name), h.level}
}

// prefixed keeps each write whole, as the spool passes on or loses whole writes.
type prefixed struct {
	prefix string
	out    io.Writer
}

func (p prefixed) Write(line []byte) (int, error) {
	n, err := p.out.Write(append([]byte(p.prefix), line...))
	return max(n-len(p.prefix), 0), err
}
