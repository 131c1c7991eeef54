package doyen

import (
	"context"
	"time"
)

// EventKind says what an [Event] reports.
type EventKind string

const (
	// Changed reports a new role, leader or token.
	Changed EventKind = "changed"
	// Merged tells a leader in partition mode, if the news gets through, that another leader's island has
	// joined its own.
	Merged EventKind = "merged"
)

// Event is something that happened to a node, with its state just after.
type Event struct {
	// Time is when it happened. For a lease that ran out during a pause, that is before the pause ended.
	Time time.Time
	Kind EventKind
	State
	// Other is the leader that yielded, in a Merged event.
	Other string
	// Seq rises by one with each of the node's events, so a gap shows that a watcher missed some.
	Seq uint64
}

// watchBacklog is how many events wait for a slow watcher.
const watchBacklog = 128

// Watch delivers the current state, as a [Changed] event, and then every event in order. The channel is
// closed when ctx ends or the node has closed.
//
// The node never waits for a watcher: one that falls 128 events behind loses the oldest, never the
// newest. Events are history by the time they are read, so guard work with [Node.Lead], not with them.
func (n *Node) Watch(ctx context.Context) <-chan Event {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.freshen()
	events := make(chan Event, watchBacklog)
	first := n.current
	first.State = n.state()
	events <- first
	if n.stopped {
		close(events)
		return events
	}
	n.watchers[events] = context.AfterFunc(ctx, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.endWatch(events)
	})
	return events
}

func (n *Node) publish(e Event) {
	n.current.Seq++
	e.Seq = n.current.Seq
	if e.Kind == Changed {
		n.current = e
	}
	for events := range n.watchers {
		if len(events) == cap(events) {
			select {
			case <-events:
			default: // the watcher has just caught up
			}
		}
		events <- e // only the lock's holder sends, so there is room
	}
	n.log.event(e)
}

func (n *Node) endWatch(events chan Event) {
	if stop, open := n.watchers[events]; open {
		stop()
		delete(n.watchers, events)
		close(events)
	}
}

func (n *Node) endWatches() {
	for events := range n.watchers {
		n.endWatch(events)
	}
}
