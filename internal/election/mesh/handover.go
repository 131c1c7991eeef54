package mesh

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/doyen/doyen/internal/election"
)

// cause is why a claim retired.
type cause uint8

const (
	causeNone cause = iota
	causeResigned
	causeIneligible
	causeStopping
	causePreempted
	causeMerged
	causeTooSmall
)

func (c cause) String() string {
	switch c {
	case causeResigned:
		return "resigned"
	case causeIneligible:
		return "is no longer eligible"
	case causeStopping:
		return "is stopping"
	case causePreempted:
		return "gave way to a better-ranked node"
	case causeMerged:
		return "yielded in a merge"
	case causeTooSmall:
		return "has too small an island"
	}
	return "stepped down"
}

// departures is how many nodes the island loses by it.
func (c cause) departures() int {
	if c == causeStopping {
		return 1
	}
	return 0
}

// asideBeats is how long a leader that resigned leaves an election to the others.
const asideBeats = 12

// handover is a planned end of a reign. The leader beats on until its work has ended, and only then
// retires, so the heir's work cannot overlap its own.
type handover struct {
	cause cause
	heir  string // if one was named
	why   string
}

func (n *node) beginHandover(c cause, heir, why string) {
	if h := &n.office.handover; h.cause == causeNone || c == causeStopping {
		*h = handover{c, cmp.Or(h.heir, heir), why}
	}
}

func (n *node) Resign(now election.Time, heir string) error {
	n.now = now
	if !n.leads() {
		return errors.New("this node does not lead")
	}
	if err := n.checkHeir(heir); err != nil {
		return err
	}
	if h := &n.office.handover; h.cause != causeNone && heir != "" && heir != h.heir {
		if h.cause == causePreempted || h.cause == causeMerged {
			return fmt.Errorf("a handover is under way, as %s", h.why)
		}
		h.heir = heir
	}
	n.resigned = true
	n.beginHandover(causeResigned, heir, "resigned")
	n.settle()
	return nil
}

// checkHeir refuses what is known to be hopeless. An heir behind a relay is taken on trust: if it does
// not step in, the successors do.
func (n *node) checkHeir(heir string) error {
	island := n.summarize()
	switch c := n.child(heir); {
	case heir == n.ID:
		return errors.New("a node cannot hand over to itself")
	case island.best[0].id == "" && (n.now >= n.office.reportsBy || n.claim.successors[0] == ""):
		return errors.New("no other node in this island can lead")
	case heir == "":
	case c != nil && c.boot == n.Boot:
		if !c.eligible {
			return fmt.Errorf("%q cannot lead: it is a witness or not eligible", heir)
		}
	case island.depth <= 1 && n.now >= n.office.reportsBy || !n.knows(heir):
		return fmt.Errorf("%q is not in this island", heir)
	}
	return nil
}

func (n *node) knows(id string) bool {
	for i := range n.net.Entries() {
		if n.net.Entry(i) == id {
			return true
		}
	}
	return n.claim.place(id) < successorCount
}

func (n *node) Drained(now election.Time) {
	n.now = now
	h := n.office.handover
	if !n.leads() || h.cause == causeNone {
		return
	}
	// The heir is chosen only now, as the island may have changed while the work drained.
	n.expireChildren()
	island := n.summarize()
	if n.now < n.office.reportsBy {
		h.heir = cmp.Or(h.heir, n.claim.successors[0])
	}
	if h.cause == causePreempted {
		h.heir = island.challenger.id
	} else {
		h.heir = cmp.Or(h.heir, island.best[0].id)
	}
	if h.cause == causeResigned {
		n.asideUntil = now + asideBeats*n.Beat + 4*island.lag
	}
	if n.Lease != nil {
		n.Lease.Release(now)
	}
	n.retire(h.cause, h.heir, h.why)
	n.settle()
}

// retire sends the claim's last beat.
func (n *node) retire(c cause, heir, why string) {
	wasLeader := n.leads()
	if wasLeader && n.Lease != nil {
		n.claim.request = n.Lease.Request(n.now, n.claim.request[:0])
	}
	n.seq++
	n.claim.seq, n.claim.phase, n.claim.holding = n.seq, retired, false
	n.claim.cause, n.claim.heir = c, heir
	if c == causeMerged {
		n.merges.yielded(n.now+mergeNewsBeats*n.Beat, n.claim.head)
	} else if heir != "" {
		// The heir hears first, and twice, as a leader that is stopping will not be there to ask.
		n.net.Send(heir, kindHeartbeat, n.heartbeat(&n.claim, 0))
	}
	if wasLeader {
		n.why = why
	}
	n.passFarewell()
}

func (n *node) onRetirement(c *claim) error {
	var err error
	if n.claim.phase == reigning {
		n.why = fmt.Sprintf("leader %s %v", c.id, c.cause)
		if n.Lease != nil {
			err = n.Lease.OnRequest(n.now, c.request)
		}
	}
	n.claim.copyFrom(c)
	n.passFarewell()
	if c.cause != causeMerged && c.heir == n.ID && n.canLead() {
		n.takeOver("this node was named to follow it")
	}
	return err
}

// passFarewell relays a retired claim and leaves it.
func (n *node) passFarewell() {
	n.graves.farewell.copyFrom(&n.claim)
	n.relay()
	bridge, parent := n.contact.peer, n.upstream.parent
	relayed := n.hops() > 1
	n.becomeOrphan()
	if n.claim.heir != "" {
		n.campaign.standAt += n.claim.beat
	}
	if n.claim.cause == causeMerged {
		n.campaign.standAt += deferBeats * n.claim.beat
	}
	// The next claim may enter this branch from below, so both directions are owed it.
	if relayed || n.claim.cause == causeMerged && parent != "" && n.claim.id != n.ID {
		n.owe(parent)
	}
	if bridge != "" {
		n.ask(bridge)
	}
}

func (n *node) SetPriority(now election.Time, priority int) {
	n.now, n.Priority = now, priority
	n.reviewSoon()
	n.settle()
}

func (n *node) SetEligible(now election.Time, eligible bool, why string) {
	n.now = now
	if eligible && !n.eligible && !n.leaving {
		n.eligible, n.upstream.steadySince = true, now
		if n.state == orphan && n.campaign.standAt == never {
			n.campaign.standAt = now + n.Beat
		}
	} else if !eligible {
		n.withdraw(causeIneligible, cmp.Or(why, "this node is no longer eligible"))
	}
	n.reviewSoon()
	n.settle()
}

func (n *node) Leave(now election.Time) {
	n.now, n.leaving = now, true
	n.withdraw(causeStopping, "this node is stopping")
	if n.state == following {
		n.send(n.upstream.parent, kindDetach, 0)
	}
	n.settle()
}

func (n *node) withdraw(c cause, why string) {
	n.eligible = false
	if n.leads() {
		n.beginHandover(c, "", why)
	} else if n.state == claiming {
		n.retire(c, "", why)
	}
}
