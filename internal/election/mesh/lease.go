package mesh

import "github.com/doyen/doyen/internal/election"

// In majority mode the election only picks who asks for the lease, and carries its mail. Nothing in this
// package can make two holders: that is decided by the lease alone.

const maxRoundsAtOnce = 8

// informLease tells the lease whom this node now follows.
func (n *node) informLease() {
	var leader string
	var boot election.Boot
	if n.state != orphan && n.claim.phase == reigning {
		leader, boot = n.claim.id, n.claim.boot
	}
	if boot != n.elected {
		n.elected = boot
		n.Lease.Elect(n.now, leader, boot)
	}
}

func (n *node) deliverRequest(c *claim) error {
	if n.Lease == nil {
		return nil
	}
	if n.informLease(); c.phase != reigning {
		return nil
	}
	return n.Lease.OnRequest(n.now, c.request)
}

func (n *node) carryLease() {
	n.informLease()
	// The elected node votes too, so one round can complete a step and call for the next.
	for round := 0; round < maxRoundsAtOnce && n.leads() && n.Lease.WantsRound(); round++ {
		n.publish(n.summarize())
	}
	if n.elected != 0 && n.state == following && n.Lease.WantsReport() {
		n.report()
	}
}

func (n *node) holdsLease() bool {
	if n.Lease == nil || !n.leads() {
		return false
	}
	tenure := n.Lease.Holder()
	return tenure.Token != 0 && n.now < tenure.Until
}
