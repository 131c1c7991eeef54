package mesh

import (
	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
)

// In majority mode the election only picks who asks for the lease, and carries its mail. Nothing in this
// package can make two holders: that is decided by the lease alone.

// maxRoundsAtOnce is more than the lease has steps. A node that is the only voter takes them all in one call.
const maxRoundsAtOnce = 8

// informLease tells the lease whom this node now follows.
func (n *node) informLease() {
	var leader string
	var boot election.Boot
	if n.state != leaderless {
		leader, boot = n.claim.ID, n.claim.Boot
	}
	if boot != n.elected {
		n.elected = boot
		n.Lease.Elect(n.now, leader, boot)
	}
}

func (n *node) deliverRequest(c *claim.Claim) error {
	if n.Lease == nil {
		return nil
	}
	n.informLease()
	return n.Lease.OnRequest(n.now, c.Request)
}

// carryLease sends the rounds and reports that the lease asks for. A round goes out only when the channel has
// had time for the one before, so a lease that is short of votes cannot bury their answers.
func (n *node) carryLease() election.Time {
	n.informLease()
	for round := 0; round < maxRoundsAtOnce && n.state == leading && n.Lease.WantsRound(); round++ {
		if at := n.reign.sentAt + n.pace.LeaseGap(); n.now < at {
			return min(at, n.Lease.Deadline())
		}
		n.publish(n.subtree())
	}
	if n.state == following && n.Lease.WantsReport() {
		n.report()
	}
	return n.Lease.Deadline()
}

func (n *node) holdsLease() bool {
	if n.Lease == nil || n.state != leading {
		return false
	}
	tenure := n.Lease.Holder()
	return tenure.Token != 0 && n.now < tenure.Until
}
