//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"
)

// event is a line of --events.
type event struct {
	Time                              time.Time
	Event, Node, Role, Leader, Reason string
	Token                             uint64

	read time.Time // when the test got it
}

func (e event) String() string {
	return fmt.Sprintf("\n%s %s: %s is %s under %q, token %d: %s",
		e.Time.Format("15:04:05.000000"), e.Event, e.Node, e.Role, e.Leader, e.Token, e.Reason)
}

// eventLog parses a node's standard output as it comes.
type eventLog struct {
	mu      sync.Mutex
	partial []byte
	events  []event
}

func (l *eventLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partial = append(l.partial, p...)
	for {
		line, rest, whole := bytes.Cut(l.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		e := event{read: time.Now()}
		if err := json.Unmarshal(line, &e); err != nil {
			panic(fmt.Sprintf("standard output holds %q, which is no event: %v", line, err))
		}
		l.events, l.partial = append(l.events, e), rest
	}
}

func (l *eventLog) all() []event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.events
}

// textLog collects a process's standard error.
type textLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *textLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *textLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
