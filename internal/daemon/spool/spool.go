// Package spool puts a bounded queue in front of a writer that may block, such as a full pipe or a
// stalled disk, so that the writer can never hold up the node.
package spool

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// capacity is how many records wait. Beyond it the oldest go, so the last one is always the newest.
	capacity = 1024
	// drainTime is how long Close waits for a writer that may never move again.
	drainTime = time.Second
)

// Writer takes each Write as one record, which it passes on whole and in order, or loses whole.
type Writer struct {
	mu      sync.Mutex
	closed  bool
	queue   chan []byte
	drained chan struct{}
	lost    atomic.Uint64
}

// New starts to feed out. It calls failed, if not nil, with the first error of each run of errors.
func New(out io.Writer, failed func(error)) *Writer {
	w := &Writer{queue: make(chan []byte, capacity), drained: make(chan struct{})}
	go func() {
		defer close(w.drained)
		failing := false
		for record := range w.queue {
			_, err := out.Write(record)
			if err != nil {
				w.lost.Add(1)
				if !failing && failed != nil {
					failed(err)
				}
			}
			failing = err != nil
		}
	}()
	return w
}

// Write never blocks and never fails.
func (w *Writer) Write(record []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return len(record), nil
	}
	if len(w.queue) == capacity {
		select {
		case <-w.queue:
			w.lost.Add(1)
		default:
		}
	}
	w.queue <- bytes.Clone(record) // there is room, and only the lock's holder sends
	return len(record), nil
}

// Lost counts the records that were crowded out or could not be written.
func (w *Writer) Lost() uint64 { return w.lost.Load() }

// Close waits a moment for the queue to empty. Later records are discarded.
func (w *Writer) Close() {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.queue)
	}
	w.mu.Unlock()
	select {
	case <-w.drained:
	case <-time.After(drainTime):
	}
}
