package mesh

import (
	"fmt"
	"time"
)

// A better node does not unseat its leader. Once its path has held for the preempt delay it names itself
// in its reports, and the leader hands over.

const (
	// breakBeats is the silence, in either direction, that restarts the preempt delay. It ignores measured
	// loss, because a flapping link looks lossy, and patience, which is for keeping a leader.
	breakBeats = 3
	// An aspirant whose last probe went unheard sends so many, so that loss is not taken for a break.
	insistence = 6
)

// aspires reports that this follower ranks high enough to take its leader's place.
func (n *node) aspires() bool { return !n.resigned && n.outranksLeader() }

func (n *node) outranksLeader() bool {
	better := n.Tier > n.claim.tier || n.Preempt && n.Tier == n.claim.tier && n.Priority > n.claim.priority
	return better && n.claim.phase == reigning && n.couldTakeOver()
}

func (n *node) couldTakeOver() bool {
	return n.state == following && n.canLead() && n.mayLead(n.claim.size)
}

// steadiness is how long the path to the leader has held.
func (n *node) steadiness() time.Duration { return n.upstream.beatAt - n.upstream.steadySince }

// challenges reports that this follower should have the claimant's place: it has earned it, or the
// claimant is a better candidate that cannot win in an island so small.
func (n *node) challenges() bool {
	if n.claim.phase == standing {
		return n.claim.cause == causeTooSmall && n.couldTakeOver() && n.claim.beats(n.rank())
	}
	return n.aspires() && n.steadiness() >= n.PreemptDelay
}

// watchForBreak takes a new beat before its time is noted. Routine reports are too few to show a break on
// the way up, so an aspirant probes its parent every beat.
func (n *node) watchForBreak(m *message) {
	up, link, beat := &n.upstream, n.net.Link(m.from), n.claim.beat
	if n.now-up.beatAt > breakBeats*beat+4*link.Jitter {
		up.steadySince = n.now
	}
	if !n.aspires() || n.challenges() {
		return
	}
	unheard := n.now - m.heard - allowance(link) - queueAllowance*m.backlog
	if unheard > breakBeats*beat+beat/2 {
		up.steadySince = n.now
	}
	probes := 1
	if unheard > beat*3/2 {
		probes = insistence
	}
	for range probes {
		n.send(m.from, kindProbe, flagAsking)
	}
}

func (n *node) considerPreemption(island summary) {
	r, o := island.challenger, &n.office
	if r.id == "" || !r.beats(n.rank()) {
		o.challengedSince = never
		return
	}
	// A better node may be about to earn its turn, and could not preempt this one afterwards.
	o.challengedSince = min(o.challengedSince, n.now)
	if island.best[0].beats(r) && n.now-o.challengedSince < breakBeats*n.Beat+2*island.lag {
		return
	}
	measure := "priority"
	if r.tier > n.Tier {
		measure = "tier"
	}
	n.beginHandover(causePreempted, "", fmt.Sprintf("%s has a higher %s and has been present for its preempt delay", r.id, measure))
}
