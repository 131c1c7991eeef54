package doyen

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// Resign hands leadership to the best other node, and returns once the work has drained and this node
// has stepped down. If ctx ends first, the handover still goes on. On a node that does not lead, the
// error is [ErrNotLeader]. It also fails, and changes nothing, if no other node can lead.
func (n *Node) Resign(ctx context.Context) error { return n.ResignTo(ctx, "") }

// ResignTo is [Node.Resign] in favour of the node with the given id, if that is not empty.
func (n *Node) ResignTo(ctx context.Context, heir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.freshen()
	resigned := n.reign
	err := n.steerLocked(func(now time.Duration) error {
		if resigned == nil {
			return ErrNotLeader
		}
		return n.engine.Resign(now, heir)
	})
	if err != nil {
		return err
	}
	return n.await(ctx, func() bool { return n.reign != resigned || !n.view.Draining })
}

// AskToResign is [Node.ResignTo] from any node of the island. It returns once this node knows of another leader.
// If ctx ends first the request is withdrawn, but a handover that has begun goes on.
func (n *Node) AskToResign(ctx context.Context, heir string) error {
	if err := n.ResignTo(ctx, heir); !errors.Is(err, ErrNotLeader) {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	asked := n.view
	if err := n.steerLocked(func(now time.Duration) error { return n.engine.Petition(now, heir) }); err != nil {
		return err
	}
	err := n.await(ctx, func() bool { return n.stopped || n.view.Leader != "" && n.view.Term != asked.Term })
	return cmp.Or(n.steerLocked(func(now time.Duration) error { n.engine.Retract(now); return nil }), err)
}

// SetStandby takes the node out of service, or puts it back. On standby it hands over the lead and all its seats
// and takes none, whatever [Node.SetEligible] says. It still relays and votes. It does not wait for the handovers.
func (n *Node) SetStandby(standby bool) error {
	return n.steer(func(now time.Duration) error {
		err := n.engine.SetStandby(now, standby)
		if err == nil {
			n.standby = standby
		}
		return err
	})
}

// SetMeta replaces [Config.Meta].
func (n *Node) SetMeta(meta string) error {
	return n.steer(func(now time.Duration) error { return n.engine.SetMeta(now, meta) })
}

// SetPriority changes the node's rank within its tier. Here 0 is priority 0. A leader that is outranked
// stays, unless [Config.Preempt] is on.
func (n *Node) SetPriority(priority int) error {
	priority = plainPriority(priority)
	return n.steer(func(now time.Duration) error {
		err := n.engine.SetPriority(now, priority)
		if err == nil {
			n.priority = priority
		}
		return err
	})
}

// SetEligible says whether the node may lead and hold seats. One that may not starts a planned handover, which
// reason, such as "the battery is low", explains in the events. It does not wait for the handover.
func (n *Node) SetEligible(eligible bool, reason string) error {
	return n.steer(func(now time.Duration) error {
		if n.closing {
			return ErrClosed
		}
		err := n.engine.SetEligible(now, eligible, reason)
		if err == nil {
			n.eligible = eligible
		}
		return err
	})
}

// SetKeys replaces [Config.Keys], with no election. To rotate, take three steps, each on every node before
// the next: add the new key last, move it first, drop the old one.
func (n *Node) SetKeys(keys []Key) error {
	secrets, err := wireKeys(keys, n.config.Insecure)
	if err != nil {
		return err
	}
	return n.steer(func(time.Duration) error { return n.engine.SetKeys(secrets) })
}

// SetPeers replaces [Config.Peers], or on an error changes nothing. It never changes the voters, and it
// expels nobody: a peer that has the key and keeps talking stays in the group.
func (n *Node) SetPeers(peers []string) error {
	parsed, err := parsePeers(peers, n.network.socket != nil)
	if err != nil {
		return publicError(err)
	}
	return n.steer(func(now time.Duration) error {
		roster, err := n.network.roster(parsed)
		if err != nil {
			return err
		}
		if err := n.engine.SetRoster(now, roster); err != nil {
			return err
		}
		n.peers = parsed
		n.network.track(parsed)
		return nil
	})
}
