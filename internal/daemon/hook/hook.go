// Package hook tells a slow listener of changes, one at a time and without ever holding up the teller.
package hook

import "github.com/doyen/doyen/internal/daemon/shell"

// Runner calls a hook in its own goroutine. Of the states that arrive during a call it keeps only the
// newest, so a slow hook builds no backlog, and its last call is always for the true state.
type Runner struct {
	pending chan shell.State
	done    chan struct{}
	last    shell.State
}

// Start returns a runner of hook. One goroutine owns it, and must close it.
func Start(hook func(shell.State)) *Runner {
	r := &Runner{pending: make(chan shell.State, 1), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		for state := range r.pending {
			hook(state)
		}
	}()
	return r
}

// Set reports the current state. Nothing runs unless the role, the leader or the token has changed.
func (r *Runner) Set(state shell.State) {
	if state.Role == r.last.Role && state.Leader == r.last.Leader && state.Token == r.last.Token {
		return
	}
	r.last = state
	select {
	case <-r.pending:
	default:
	}
	r.pending <- state
}

// Close waits until the hook has run for the last state.
func (r *Runner) Close() {
	close(r.pending)
	<-r.done
}
