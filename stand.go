package doyen

import (
	"context"
	"time"
)

// Stand is [Node.Lead] for a node that may lead only while the call runs. The node must have started with
// [Config.Ineligible]. Stand makes it eligible, and returns only when the work has ended, the node is ineligible
// again, and it has stepped down.
//
// That makes tiers of groups. Called from the work of a squad's leader, it has this host lead the site only while
// it leads its squad, and holds up the squad's planned handover until the site's work has drained:
//
//	squad.Lead(ctx, func(ctx context.Context, _ doyen.Term) error {
//		return site.Stand(ctx, siteWork)
//	})
//
// Several calls may run at once, and the node is eligible until the last returns.
func (n *Node) Stand(ctx context.Context, work func(ctx context.Context, term Term) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := n.steer(n.beginStand); err != nil {
		return err
	}
	defer n.endStand()
	return n.Lead(ctx, func(inner context.Context, term Term) error { return work(nestedContext{inner, ctx}, term) })
}

func (n *Node) beginStand(now time.Duration) error {
	switch {
	case n.closing:
		return ErrClosed
	case !n.config.Ineligible:
		return &ConfigError{"Ineligible", "without it the node may lead before Stand is called; set it, with the mesh algorithm"}
	case n.stands == 0:
		if err := n.engine.SetEligible(now, true, ""); err != nil {
			return err
		}
		n.eligible = true
	}
	// Counting as a call of Lead keeps the real one from resigning, which would forgo preemption in the next stand.
	n.stands++
	n.leads++
	return nil
}

func (n *Node) endStand() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.leads--
	if n.stands--; n.stands > 0 {
		return
	}
	_ = n.steerLocked(func(now time.Duration) error { // it fails only on a node that has stopped
		n.eligible = false
		return n.engine.SetEligible(now, false, "it no longer stands for election")
	})
	for n.view.Draining && n.stands == 0 {
		n.changed.Wait()
	}
}

// nestedContext is that of work inside other work. It asks the outer context first, so that after a pause the
// outer lease is checked too, as a plain derived context would not.
type nestedContext struct {
	context.Context
	outer context.Context
}

func (c nestedContext) Err() error {
	_ = c.outer.Err() // if it has ended, so has this one
	return c.Context.Err()
}

func (c nestedContext) Done() <-chan struct{} {
	_ = c.outer.Err() // as above
	return c.Context.Done()
}
