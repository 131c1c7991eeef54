package mesh

import (
	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
)

// stance begins a message from a node that is so many hops from the claimant.
func (n *node) stance(f message.Flags, trust claim.Trust, hops int) message.Stance {
	s := message.Stance{Flags: f, Trust: trust, Hops: min(hops, message.MaxHops)}
	if n.Lease != nil {
		s.Flags |= message.Majority
	}
	if n.canLead() {
		s.Sender = n.rank()
	}
	return s
}

// leaderStance begins a message about the leader, and inquiryStance one about the candidate.
func (n *node) leaderStance(f message.Flags) message.Stance {
	if n.state == following {
		return n.stance(f, n.trust(), n.uplink.Hops)
	}
	return n.stance(f, n.trust(), 0)
}

func (n *node) inquiryStance(f message.Flags) message.Stance {
	return n.stance(f, claim.Fresh, n.inquiry.Hops)
}

// position encodes a message that is only a stance: on the leader if there is one, or else on the candidate.
func (n *node) position(f message.Flags) []byte {
	if n.state == leaderless && n.inquiry.Active() {
		return n.out.Stance(n.inquiryStance(f), &n.inquiry.Claim.Head)
	}
	return n.out.Stance(n.leaderStance(f), &n.claim.Head)
}

func (n *node) send(to string, kind election.Kind, f message.Flags) {
	n.net.Send(to, kind, n.position(f))
}

// spend pays for a packet that every node of the island might be sending too.
func (n *node) spend() bool { return n.budget.Spend(n.now, n.pace.Gap(n.pace.Size), n.pace.Slack()) }

// fetch probes a peer that seems to have something for this node.
func (n *node) fetch(peer string) {
	if n.spend() {
		n.send(peer, message.Probe, asking)
	}
}

// heartbeat encodes the leader's newest beat.
func (n *node) heartbeat(f message.Flags, digest uint32) []byte {
	b := message.Beat{Load: n.load(), Digest: digest}
	if n.state == following {
		b.Age = min(n.now-n.detector.HeardAt(), message.MaxLag)
	}
	return n.out.Heartbeat(n.leaderStance(f), &n.claim, b)
}

// question encodes the candidate's newest beat.
func (n *node) question(f message.Flags) []byte {
	return n.out.Heartbeat(n.inquiryStance(f), &n.inquiry.Claim, message.Beat{Load: n.pace.Load(0)})
}

// measure gives the flag that asks peer for a train, if one is due.
func (n *node) measure(peer string) message.Flags {
	if n.meter.Ask(n.now, peer, n.net.Link(peer), n.pace, n.state == leading) {
		return message.Measure
	}
	return 0
}

func (n *node) sendTrain(to string) {
	for i := range timing.Train {
		n.net.Send(to, message.Train, n.out.Train(uint64(n.now/n.pace.Moment()%128), i, i == timing.Train-1))
	}
}
