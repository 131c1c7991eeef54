package mesh

import (
	"math"
	"time"

	"github.com/doyen/doyen/internal/election"
)

const (
	// falseAlarmOdds is the chance, at most, that a live parent misses every probe.
	falseAlarmOdds = 1e-9
	// maxRounds bounds the probing. It meets those odds up to a measured loss of about 55%.
	maxRounds = 512
	// unconfirmedRounds meets them at 50% loss that has only just begun: 0.75^72 < 1.1e-9.
	unconfirmedRounds = 72
	// A child waits two backlogs between reports, and each report waits up to one more and a bit.
	queueAllowance, maxBacklogBeats = 4, 128
	// lossyAbove is the loss at which a link gets more reports and more grace.
	lossyAbove = 0.04
	// traceOfLoss is the estimate of a link that has lost one of its last few dozen packets.
	traceOfLoss = 0.01
)

// lossOf takes the worse direction, as the one with fewer packets is measured more slowly.
func lossOf(l election.Link) float64 { return max(l.LossIn, l.LossOut) }

func (n *node) isLossy(peer string) bool { return lossOf(n.net.Link(peer)) > lossyAbove }

// allowance is how long an answer may take over a link.
func allowance(l election.Link) time.Duration { return l.RoundTrip + 4*l.Jitter }

// roundsFor is how many probes in a row must fail before chance is ruled out. The estimate rests on a
// few dozen packets, so it is first raised by about three standard errors.
//
// The conversions forbid fused multiply-adds, which would make runs differ between processors.
func roundsFor(loss float64) int {
	loss = min(loss+float64(math.Sqrt(float64(loss*(1-loss)))/2), 1)
	failure := 1 - float64((1-loss)*(1-loss))
	rounds := 0
	for odds := 1.0; odds > falseAlarmOdds && rounds < maxRounds; odds *= failure {
		rounds++
	}
	return rounds
}

// patience is the least silence before a leader is given up, stretched if the leader beats more slowly
// than this node would.
func (n *node) patience() time.Duration {
	if beat := n.beat(); beat > n.Beat {
		return max(n.Patience, 2*beat)
	}
	return n.Patience
}

// backlog is how far behind a slow host or a narrow radio has left this node. Its children report less
// often and wait longer for its answer, so that overload passes instead of feeding itself.
func (n *node) backlog() time.Duration { return min(n.net.Backlog(), maxBacklogBeats*n.beat(), maxLag) }

// isRecent is the two-way proof: the peer has heard this node within a report period and its grace.
func (n *node) isRecent(m *message) bool {
	overdue := n.now - m.heard - n.reportPeriod() - graceBeats*n.beat() - queueAllowance*m.backlog
	return overdue <= 0 || overdue <= allowance(n.net.Link(m.from))
}

// silence is how long the leader has not been heard, rounded for people.
func (n *node) silence() time.Duration {
	return (n.now - n.upstream.beatAt).Round(min(n.claim.beat/10, 100*time.Millisecond)).Round(time.Millisecond)
}
