// Package timing turns measurements into timeouts and rates.
//
// Invariant: every timeout and rate of mesh comes from the beat and from measurements, in this package.
package timing

import (
	"math/bits"
	"time"

	"github.com/doyen/doyen/internal/election"
)

const (
	// A follower reports in one beat of four, which adds a quarter to the heartbeats' traffic. Multicast
	// makes reports most of the traffic, so there they are half as frequent.
	reportBeats = 4
	// graceBeats is how overdue a message may be. It covers two that are lost, and the phase of the beat.
	graceBeats = 3
	// lossyGraceBeats is added on a lossy link: at 50% loss, 20 reports in a row fail once in a million.
	lossyGraceBeats = 16
	// maxRate is the most packets a beat that one activity sends, however wide the link. At that rate
	// the probes that fit in the default patience rule out sudden 50% loss.
	maxRate = 128
	// Memory is for how many beats a node goes on believing what it has learned of its network.
	Memory = 1024
)

// Pace is what a node knows of its channel.
type Pace struct {
	Beat    time.Duration // in force: the leader's, so that nodes with different settings agree on what is late
	Cost    time.Duration // the time for which one packet takes up the channel, or its receiver
	Size    int           // nodes that share the channel
	Backlog time.Duration // the longest that packets have lately waited in queues
	Queue   time.Duration // and how long the latest one did
}

// Allowance is how long an answer may take over a link. It is TCP's retransmission timeout.
func Allowance(l election.Link) time.Duration { return l.RoundTrip + 4*l.Jitter }

// Current takes out of an idle link's round trip the queue that it last saw, which has long since changed.
func (p Pace) Current(now election.Time, l election.Link) election.Link {
	if now-l.LastHeard > p.Grace() {
		l.RoundTrip, l.Jitter = min(l.RoundTrip, 2*l.Fastest, p.Grace()), min(l.Jitter, l.Fastest/4, p.Beat/4)
	}
	return l
}

// allowance leaves out the leader's queue of reports, where that is longer than a beat. A leader that is alive
// sends its next beat sooner than it answers.
func (p Pace) allowance(l election.Link) time.Duration {
	if p.Round() > p.Beat {
		return min(Allowance(l), 2*p.Cost+p.Beat)
	}
	return Allowance(l)
}

// Moment is long enough to gather changes that come together, and to absorb a host's scheduling delay.
func (p Pace) Moment() time.Duration { return p.Beat / 16 }

// Grace is how overdue a message may be before its absence means something.
func (p Pace) Grace() time.Duration { return graceBeats * p.Beat }

// Round is the time that it takes to exchange a packet with every node.
func (p Pace) Round() time.Duration { return 2 * time.Duration(p.Size) * p.Cost }

// Wide reports that an answer from every node fits in the wait for a late beat.
func (p Pace) Wide() bool { return p.Round()+p.Backlog <= p.Beat/2 }

// Late is the silence after which a beat is overdue.
func (p Pace) Late(parent election.Link) time.Duration {
	return p.Beat + 2*p.Moment() + min(max(2*parent.Jitter, p.congestion()), p.Beat)
}

// Stale is the silence after which a claim is no longer offered to newcomers.
func (p Pace) Stale() time.Duration { return p.Beat * 3 / 2 }

// congestion is the backlog beyond what one burst of heartbeats explains.
func (p Pace) congestion() time.Duration { return max(p.Backlog-p.Beat/2, 0) }

// Patience is the least silence before a leader is given up: the setting, or two of the leader's beats if
// those are longer than this node's own.
func (p Pace) Patience(setting, ownBeat time.Duration) time.Duration {
	if p.Beat > ownBeat {
		return max(setting, 2*p.Beat)
	}
	return setting
}

// Unconfirmed is the least silence before a leader is given up with no second opinion. It allows for a beat
// that is waiting in a queue, which a peer's answer, coming through the same queue, would have ruled out.
func (p Pace) Unconfirmed() time.Duration { return p.Beat*5/2 + 2*p.congestion() }

// Turn is how long a node waits for those ahead of it in line. Each step lets twice as many go, and is long
// enough for one of them to be heard. So the wait grows with the logarithm of the place, and few go at once.
func (p Pace) Turn(place int, l election.Link) time.Duration {
	if place == 0 {
		return 0
	}
	return logScale(place, 6*p.Moment()+min(l.RoundTrip, p.allowance(l))) + min(p.Round()/2, p.Beat)
}

// FirstTurn is the turn in a group that is starting, where a node must greet its peers before they can hear it.
func (p Pace) FirstTurn(place int) time.Duration { return logScale(place, 6*p.Moment()+3*p.Round()) }

// Retort is the turn of a node that outranks the candidate. The candidate waits for it, so it is short.
func (p Pace) Retort(place int, l election.Link) time.Duration {
	return logScale(place, p.Moment()+l.RoundTrip+min(p.Round(), p.Beat))
}

// logScale is step × log₂(1 + n), with straight lines between the powers of two.
func logScale(n int, step time.Duration) time.Duration {
	whole := bits.Len(uint(n+1)) - 1
	return step*time.Duration(whole) + step*time.Duration(n+1-1<<whole)>>whole
}

// Timeout is how long a question waits for its answer before it is asked again.
func (p Pace) Timeout(l election.Link) time.Duration {
	return Allowance(l) + p.Moment() + max(min(p.Round(), p.Beat), p.Backlog)
}

// Gap is the time between the packets of one of so many senders. It leaves room for the answers, and grows
// with any queue that forms all the same.
func (p Pace) Gap(senders int) time.Duration { return max(p.Beat/maxRate, p.Price(senders)) }

// RollCallGap is the gap for a candidate's word to each node, which is as urgent as a heartbeat.
func (p Pace) RollCallGap(senders int) time.Duration {
	return max(p.Beat/(4*maxRate), p.Price(senders))
}

// BlindGap is the gap for a node that has never been answered. The channel may be full, and others starting too.
func (p Pace) BlindGap() time.Duration { return p.Beat / 4 }

// Price is what one packet takes from the budget of one of so many senders.
func (p Pace) Price(senders int) time.Duration {
	return 2*time.Duration(senders)*p.Cost + min(p.congestion()/2, p.Beat)
}

// GreetingGap is the gap for work that can wait. A greeting is four packets, and all nodes' greetings
// together get a third of the channel: what the heartbeats leave.
func (p Pace) GreetingGap(senders int) time.Duration {
	return max(2*p.Beat/maxRate, 6*p.Price(senders))
}

// GreetsQuickly reports that an election can wait for every node to greet all its peers.
func (p Pace) GreetsQuickly() bool { return p.GreetingGap(p.Size) <= p.Beat/4 }

// AnswerGap is the time between answers to one child, and how far ahead of that a burst may run. It keeps up
// with any child's probes, but not with all those that piled up during a stall. A node with a queue answers once
// a beat, as the child's other probes were sent before the first answer could arrive.
func (p Pace) AnswerGap() (gap, burst time.Duration) {
	if p.congestion() > 0 {
		return p.Beat, 0
	}
	return p.Beat / (2 * maxRate), p.Moment()
}

// RoundGap is the least time between two rounds of the lease. It leaves a third of the channel free.
func (p Pace) RoundGap() time.Duration { return min(max(p.Round()*3/2, p.congestion()), p.Beat) }

// NotableCost is the cost, or zero if it is too small to slow anything down.
func (p Pace) NotableCost() time.Duration {
	if 6*p.Round() < p.Beat/maxRate {
		return 0
	}
	return min(p.Cost, time.Hour)
}

// Fit is how many packets go in a span of time, up to a limit.
func Fit(span, gap time.Duration, limit int) int { return int(min(span/gap, time.Duration(limit))) }

// ProbeAlone is how long a node probes its parent before it troubles others. Most late beats turn up in that time.
func (p Pace) ProbeAlone() time.Duration { return p.Beat / 4 }

// SampleFor is how long a candidate waits for a first answer before it tells everybody to hold back.
func (p Pace) SampleFor(l election.Link) time.Duration { return p.Beat/4 + p.allowance(l) }

// Quiet is how long an island of unknown size must have stopped growing before its candidate wins. A group's
// first election waits longer for missing peers, which may be starting too. A short beat does not bring a
// distant peer's first answer any sooner.
func (p Pace) Quiet(ownBeat, patience, lag time.Duration, lossy, starting bool) time.Duration {
	drained := p.Backlog - p.Queue // the lag was measured behind a queue that has since shortened
	quiet := max(patience, 2*ownBeat) + 2*max(lag-drained, 0)
	if starting {
		quiet = max(quiet+graceBeats*ownBeat, 500*time.Millisecond)
	}
	if lossy {
		quiet *= 2
	}
	return quiet
}

// Lagged is the time up to which a node has surely read its queue. Nothing expires later than that.
func (p Pace) Lagged(now election.Time) election.Time { return now - 4*p.congestion() }

// Unreported is the time up to which children's reports are due. It allows for a load that has risen since their
// last, and has told them to slow down.
func (p Pace) Unreported(now election.Time, children int) election.Time {
	return now - 4*max(p.Load(children)-p.Beat/2, 0)
}

// Load is what a node tells its children of its backlog. If reading a report from each takes longer than
// the measured queue, it says that instead, so that reports slow down before they pile up.
func (p Pace) Load(children int) time.Duration {
	return min(max(p.Backlog, time.Duration(children)*p.Cost), maxRate*p.Beat)
}

// ReportPeriod is the time between routine reports to a parent with this load.
func (p Pace) ReportPeriod(multicast bool, load time.Duration) time.Duration {
	period := reportBeats * p.Beat
	if multicast {
		period *= 2
	}
	return max(period, p.Beat+2*load)
}

// Proof is how lately a peer must have heard this node for the link to count as two-way.
func (p Pace) Proof(multicast bool, load time.Duration, l election.Link) time.Duration {
	return p.ReportPeriod(multicast, 0) + p.Grace() + 4*load + Allowance(l)
}

// Overdue is how long a parent waits for a report that is due. The child may wait two loads before it
// sends, and the report and its acknowledgement one each.
func (p Pace) Overdue(load time.Duration, l election.Link) time.Duration {
	wait := p.Grace() + 4*load + Allowance(l)
	if IsLossy(l) {
		wait += lossyGraceBeats * p.Beat
	}
	return wait
}

// VoteOverdue is how long a parent may have gone without hearing a child that answers every beat.
func (p Pace) VoteOverdue(load time.Duration, l election.Link) time.Duration {
	return 5*p.Beat/2 + 2*load + Allowance(l)
}

// Slowest bounds how long an island may take to answer its leader, over lossy links.
func (p Pace) Slowest(lag, load time.Duration) time.Duration {
	return 2 * (p.Grace() + lossyGraceBeats*p.Beat + 4*load + lag)
}
