package check

import (
	"cmp"
	"time"

	"github.com/doyen/doyen/internal/engine"
	"github.com/doyen/doyen/internal/lab/sim"
)

// pace holds the worst that the run has shown, and derives the checker's spans of time from it. It
// never improves, because a node remembers a bad link for as long as that link is idle.
type pace struct {
	beat                    time.Duration
	patience, leastPatience time.Duration
	preemptDelay            time.Duration
	drain                   time.Duration
	lease, leastLease       time.Duration

	delay time.Duration // one way, over one link
	loss  float64       // on a firm link
	hops  int
}

func (p *pace) noteNode(c *engine.Config, drain time.Duration) {
	p.beat, p.patience = max(p.beat, c.Heartbeat), max(p.patience, c.Patience)
	p.leastPatience = min(cmp.Or(p.leastPatience, c.Patience), c.Patience)
	p.leastLease = min(cmp.Or(p.leastLease, c.Lease), c.Lease)
	p.preemptDelay, p.drain, p.lease = max(p.preemptDelay, c.PreemptDelay), max(p.drain, drain), max(p.lease, c.Lease)
}

func (p *pace) noteLink(l sim.Link) {
	if works(l) {
		p.delay, p.loss = max(p.delay, slowest(l)), max(p.loss, min(l.Loss, FirmLoss))
	}
}

func slowest(l sim.Link) time.Duration {
	if l.Reorder > 0 {
		return l.Delay + l.Jitter + l.Hold
	}
	return l.Delay + l.Jitter
}

// span is so many beats, and so many more for each hop, with two round trips for each of those. Loss
// stretches it by the tries that one round trip needs.
func (p *pace) span(beats, beatsPerHop int) time.Duration {
	perHop := time.Duration(beatsPerHop) * (p.beat + 4*p.delay)
	delivery := 1 - p.loss
	return time.Duration(float64(time.Duration(beats)*p.beat+time.Duration(max(p.hops, 1))*perHop) / (delivery * delivery))
}

// outage is the shortest break that a follower's patience may not cover. The silence can begin a beat
// before the break, and a question and its answer must fit in after it.
func (p *pace) outage() time.Duration {
	return min(p.leastPatience, cmp.Or(p.leastLease*3/4, p.leastPatience)) - p.beat - p.beat/5 - 2*p.delay
}

// spread is how long a leader's word may take to reach everyone.
func (p *pace) spread() time.Duration { return p.span(2, 1) }

// census is how long a leader may take to learn that a member has come, gone or changed its rank.
func (p *pace) census() time.Duration { return p.patience + p.span(10, 4) }

// aftermath is how long after a fault a node may still be promoted because of it.
func (p *pace) aftermath() time.Duration { return p.patience + p.lease + p.drain + 2*p.span(12, 2) }

// Deadline is how long after the last change every island must agree. It allows for an election, for
// each node to be sought in turn, and for a handover to a better one.
func (c *Checker) Deadline() time.Duration {
	p := &c.pace
	return 2*p.aftermath() + p.span(2*len(c.nodes), 0) + p.census() + p.preemptDelay
}
