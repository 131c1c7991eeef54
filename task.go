package doyen

import (
	"context"
	"time"
)

// IfLeader runs task once, on the caller's goroutine, if this node leads now. Otherwise it returns [ErrNotLeader]
// at once, as it does once a planned handover has begun. It suits a scheduler that fires on every node.
//
// A planned handover waits for the task, and does not disturb it. The task's context ends only with ctx, or with
// the cause [ErrLost] when the node no longer leads, and the task must then stop at once. Several tasks may run
// together. Unlike [Node.Lead], IfLeader leaves the node leading when it returns.
func (n *Node) IfLeader(ctx context.Context, task func(ctx context.Context, term Term) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	j := new(job)
	j.Context, j.cancel = context.WithCancelCause(ctx)
	defer j.cancel(nil)
	// A handover waits for the hold and cancels it. The task's own job is tied to the reign alone.
	hold := &job{cancel: func(error) {}}
	err := n.steer(func(time.Duration) error {
		n.freshen()
		switch {
		case n.closing:
			return ErrClosed
		case n.reign == nil || n.view.Draining || !n.reign.held() || !n.reign.attach(j):
			return ErrNotLeader
		}
		j.term = Term{n.view.Term, n.view.Token, n.reign}
		hold.term, n.jobs[hold] = j.term, struct{}{}
		return nil
	})
	if err != nil {
		return err
	}
	defer n.endJob(hold, func() { delete(n.jobs, hold) })
	defer j.term.reign.detach(j)
	return task(j, j.term)
}
