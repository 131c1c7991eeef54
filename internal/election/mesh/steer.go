package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/inquiry"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
)

// This file is every planned change of leader: by a user's wish, or by preemption.

// fitness is whether a node may lead.
type fitness struct {
	eligible   bool
	leaving    bool
	resigned   bool          // since it last led, so it does not preempt its way back
	asideUntil election.Time // it does not stand before this, having just resigned
}

func (n *node) canLead() bool { return n.fitness.eligible && !n.Witness }

func (n *node) mayStand() bool { return n.canLead() && n.now >= n.fitness.asideUntil }

// bigEnough reports that an island of this size is large enough. In majority mode the lease decides that.
func (n *node) bigEnough(size int) bool { return n.Lease != nil || size >= n.MinIsland }

// outranksLeader reports that this follower ranks high enough to take its leader's place.
func (n *node) outranksLeader() bool {
	better := n.Tier > n.claim.Tier || n.Preempt && n.Tier == n.claim.Tier && n.Priority > n.claim.Priority
	return better && n.state == following && n.canLead() && n.bigEnough(n.claim.Size)
}

func (n *node) aspires() bool { return n.outranksLeader() && !n.fitness.resigned }

// challenges reports that it has also waited out the preempt delay, and names itself in its reports.
func (n *node) challenges() bool { return n.aspires() && n.presence.Aspired() >= n.PreemptDelay }

// watchPresence takes a new beat. A node that is waiting out the preempt delay probes its parent with each.
func (n *node) watchPresence(m *message.Message, link election.Link) {
	var unheard time.Duration
	if n.aspires() && !n.challenges() {
		unheard = n.now - m.Heard - n.pace.Echo(m.Load, link)
		n.send(m.From, message.Probe, asking)
		for i := 0; i < timing.Insistence && unheard > n.pace.Beat; i++ { // so that loss is not taken for a break
			n.fetch(m.From)
		}
	}
	// The count begins once the leader has shown that it hears this node, unless better nodes fill the line.
	known := n.claim.Place(n.ID) < claim.Line || n.now-n.uplink.Since > n.pace.Grace()
	n.presence.Beat(n.now, n.aspires() && known, unheard, n.pace, link)
}

func (n *node) Resign(now election.Time, heir string) error {
	n.begin(now)
	defer n.settle()
	if n.state != leading {
		return errors.New("this node does not lead")
	}
	if err := n.checkHeir(heir); err != nil {
		return err
	}
	if err := n.reign.handover.Resign(heir); err != nil {
		return err
	}
	n.fitness.resigned = true
	return nil
}

// successor is the best other node that may lead, or empty.
func (n *node) successor() string {
	if island := n.subtree(); n.hasReports(island) {
		return island.Best[0].ID
	}
	return n.claim.Successors[0]
}

// checkHeir refuses what is known to be hopeless. If an heir behind a relay does not step in, the successors do.
func (n *node) checkHeir(heir string) error {
	island, names := n.subtree(), n.members.Names(n.ID)
	_, named := slices.BinarySearch(names, heir)
	switch r := n.members.Report(heir); {
	case heir == n.ID:
		return errors.New("a node cannot hand over to itself")
	case n.successor() == "":
		return errors.New("no other node in this island can lead")
	case r != nil && !r.Eligible:
		return fmt.Errorf("%q cannot lead: it is a witness or not eligible", heir)
	case heir == "" || named:
	case n.hasReports(island) && island.Size == len(names)+1 || !n.knows(heir):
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
	return n.claim.Place(id) < claim.Line
}

func (n *node) Drained(now election.Time) {
	n.begin(now)
	defer n.settle()
	if n.state != leading || !n.reign.handover.Draining() {
		return
	}
	n.expireMembers()
	cause, heir, why := n.reign.handover.Drained(n.subtree().Challenger.ID, n.successor())
	if cause == claim.Resigned {
		n.fitness.asideUntil = now + n.pace.Aside(n.claim.Lag)
	}
	if n.Lease != nil {
		n.Lease.Release(now)
	}
	n.retire(cause, heir, why)
}

// retire sends the reign's last beat.
func (n *node) retire(cause claim.Cause, heir, why string) {
	c := &n.claim
	if n.Lease != nil {
		c.Request = n.Lease.Request(n.now, c.Request[:0])
	}
	n.seq++
	c.Seq, c.Phase, c.Holding, c.Cause, c.Heir = n.seq, claim.Retired, false, cause, heir
	if cause == claim.Merged {
		n.notices.Yielded(c.Head, n.now+n.pace.Slowest(c.Lag, n.load()))
	} else if heir != "" {
		// The heir hears first, and twice, as a leader that is stopping will not be there to ask.
		n.net.Send(heir, message.Heartbeat, n.heartbeat(0, 0))
	}
	n.story.begin(why)
	n.uplink.Parent, n.uplink.Hops = "", 0
	n.passFarewell()
}

// onFarewell needs no proof of a two-way link, as a retirement is a fact that stays true.
func (n *node) onFarewell(m *message.Message) (err error) {
	c, q := &m.Claim, &n.inquiry
	if q.Role != inquiry.Candidate && q.Active() && c.Follows(q.Claim.Mark) {
		q.Claim.CopyFrom(c)
		n.passWithdrawal()
	}
	if n.state != following || !c.Follows(n.claim.Mark) {
		return nil
	}
	if n.Lease != nil {
		err = n.Lease.OnRequest(n.now, c.Request)
	}
	n.story.begin(fmt.Sprintf("leader %s %v", c.ID, c.Cause))
	n.claim.CopyFrom(c)
	n.endInquiry()
	n.passFarewell()
	if c.Cause != claim.Merged && c.Heir == n.ID {
		n.fitness.asideUntil = n.now
		n.takeOver("this node was named to follow it", n.expected())
	}
	return err
}

// passFarewell relays a retired claim and leaves it. The next claim may enter this branch from either end,
// so the parent is owed it as well as the children.
func (n *node) passFarewell() {
	c, bridge, relays := &n.claim, n.border.Peer(), n.members.Len() > 0
	n.past.farewell.CopyFrom(c)
	n.detector.Expect(n.now, never)
	n.relay(false)
	n.vacate()
	start := n.pace.HeadStart(c.Lag)
	if c.Cause == claim.Merged {
		start += n.pace.Grace()
	}
	n.awaitTurn(start)
	if n.uplink.Hops > 1 || n.uplink.Hops == 1 && (relays || c.Cause == claim.Merged) {
		n.children.Owe(n.uplink.Parent, n.now+n.pace.Circuit(c.Lag)) // the heir may be far down this branch
	}
	if bridge != "" {
		n.send(bridge, message.Probe, asking)
	}
}

func (n *node) SetPriority(now election.Time, priority int) {
	n.begin(now)
	n.Priority = priority
	n.reviewSoon()
	n.settle()
}

func (n *node) SetMeta(meta string) {
	if n.Meta = meta; n.state == leading {
		n.claim.Meta = meta
		n.refreshView()
	}
}

func (n *node) SetEligible(now election.Time, eligible bool, why string) {
	n.begin(now)
	if !eligible {
		n.withdraw(claim.Ineligible, cmp.Or(why, "this node is no longer eligible"))
	} else if f := &n.fitness; !f.eligible && !f.leaving {
		f.eligible = true
		n.presence.Restart(now)
	}
	n.reviewSoon()
	n.settle()
}

func (n *node) Leave(now election.Time) {
	n.begin(now)
	n.fitness.leaving = true
	n.withdraw(claim.Stopping, "this node is stopping")
	if n.state == following {
		n.send(n.uplink.Parent, message.Detach, 0)
	}
	n.detachFromInquiry()
	n.settle()
}

func (n *node) withdraw(cause claim.Cause, why string) {
	n.fitness.eligible = false
	if n.state == leading {
		n.reign.handover.Begin(cause, "", why)
	} else if n.inquiry.Role == inquiry.Candidate {
		n.withdrawCandidacy(cause, "")
	}
}
