package mesh

import (
	"fmt"
	"time"

	"github.com/doyen/doyen/internal/election"
)

// Rounds of probing. The first successor runs twice as many as the others in the same time, because
// only its mistake makes a second leader.
const (
	leastRounds = 5
	// Probes in a beat: at first, then for the first successor and once the least are done, and after
	// a sign that the leader's process is gone.
	calmPace, quickPace, hastyPace = 8, 16, 64
	hastyRounds                    = 8
	// maxRestarts bounds how often a stall wipes an inquiry, so that a host that keeps stalling still ends one.
	maxRestarts = 2
	// A node that has had no help for so long may join a parent that is full.
	strandedRounds, strandedBeats = 8, 4
)

// suspicion is a follower's inquiry into a late beat.
type suspicion struct {
	next   election.Time // of the next round; the first is when the beat is late
	total  int           // rounds so far
	silent int           // rounds since anybody nearer the leader vouched for it
	// vouchedUntil spares a parent that has answered, and is itself waiting, from being asked each round.
	vouchedUntil election.Time

	restarts int

	shared bool // another node has given up on the same beat
	hasty  bool
	canvass
}

// lateAfter is the silence after which a node starts an inquiry. Where the leader reaches everybody
// directly, and in a crowd, nodes further back in line wait longer, and usually hear from the successor first.
func (n *node) lateAfter(place int, link election.Link) time.Duration {
	wait := n.claim.beat * 5 / 4
	if n.claim.depth == 1 || n.crowded() {
		wait += [...]time.Duration{0, 2, 2, 4}[place]*n.claim.beat/4 + min(time.Duration(place)*link.RoundTrip, n.claim.beat)
	}
	return wait
}

// expectBeat starts the wait for the next beat.
func (n *node) expectBeat() {
	link := n.net.Link(n.upstream.parent)
	wait := n.lateAfter(n.claim.place(n.ID), link)
	if n.suspicion.total > 0 && n.claim.phase == reigning {
		n.seeker.sweep = 0
	}
	n.suspicion = suspicion{next: n.now + wait + 2*link.Jitter + n.backlog()}
}

// reassure ends the inquiry, as the leader itself has spoken.
func (n *node) reassure() {
	if n.suspicion.total > 0 {
		n.upstream.beatAt = n.now
		n.expectBeat()
	}
}

func (n *node) isFirstSuccessor() bool {
	return n.claim.phase == reigning && n.claim.successors[0] == n.ID
}

// Doubt starts a quick check. A live leader passes it by answering any one probe. Over a link that has
// just lost or delayed a packet it might not, so there the usual wait applies.
func (n *node) Doubt(now election.Time, peer string) {
	n.now = now
	if link := n.net.Link(peer); lossOf(link) > traceOfLoss || link.Slowed {
		return
	}
	if n.state == following && peer == n.claim.id && peer == n.upstream.parent && n.isFirstSuccessor() && !n.suspicion.hasty {
		n.suspicion = suspicion{next: now, hasty: true}
		n.investigate()
		n.settle()
	}
}

// noticeRestart gives up at once on a leader that has come back as a new run. The claim came over this
// very link, so a different boot on it is a later one.
func (n *node) noticeRestart(peer string) {
	if n.state == following && peer == n.claim.id && peer == n.upstream.parent && n.net.Link(peer).Boot != n.claim.boot {
		n.giveUp(fmt.Sprintf("leader %s restarted", peer), true)
	}
}

func (n *node) roundGap(link election.Link) time.Duration {
	switch {
	case n.suspicion.hasty:
		return n.gapAt(hastyPace, link)
	case n.isFirstSuccessor() || n.suspicion.silent > leastRounds:
		return n.gapAt(quickPace, link)
	}
	return n.gapAt(calmPace, link)
}

// gapAt slows a pace down on a slow link, which may be slow because it is full.
func (n *node) gapAt(pace time.Duration, link election.Link) time.Duration {
	return min(max(n.claim.beat/pace, link.RoundTrip/4), n.claim.beat/2)
}

// investigate runs one round. Verdicts count rounds that were really run, so this node's own stall
// cannot use up its patience.
func (n *node) investigate() {
	s, link := &n.suspicion, n.net.Link(n.upstream.parent)
	// Whatever stalled this node may have stalled the leader too.
	stalled := n.now-s.next > n.claim.beat/2
	if stalled && s.restarts < maxRestarts {
		*s = suspicion{next: n.now, restarts: s.restarts + 1}
	}
	if !stalled && n.isSure(link) {
		n.conclude()
		return
	}
	gap := n.roundGap(link)
	s.next = max(s.next+gap, n.now+gap/2)
	if end := n.upstream.beatAt + n.patience(); n.now < end {
		s.next = min(s.next, end)
	}
	s.total++
	if n.now >= s.vouchedUntil {
		s.silent++
		n.send(n.upstream.parent, kindProbe, n.asking())
	}
	if !s.hasty {
		n.askAround(link)
	}
}

func (n *node) leastRounds() int {
	if n.isFirstSuccessor() {
		return 2 * leastRounds
	}
	return leastRounds
}

func (n *node) roundsInFlight(link election.Link) int {
	return int(min(allowance(link)/n.roundGap(link), maxRounds))
}

// isSure reports whether the silence can no longer be put down to chance.
func (n *node) isSure(link election.Link) bool {
	s := &n.suspicion
	inFlight := n.roundsInFlight(link)
	needed := roundsFor(lossOf(link))
	if s.hasty {
		return s.silent >= max(needed, hastyRounds)+inFlight
	}
	if n.now-n.upstream.beatAt < n.patience()+queueAllowance*n.ownQueue() {
		return false
	}
	needed = max(needed, n.leastRounds())
	if s.shared && s.total >= needed+inFlight && n.noPathIsLeft(link) {
		return true
	}
	switch {
	case n.noPathIsLeft(link):
		needed = max(needed, n.roundsByWitness())
	case n.claim.depth == 1 && n.mayHaveMissed(link):
		needed = max(needed, unconfirmedRounds) + detourRounds // a member that is missing too may be the way
	default:
		needed = max(needed, unconfirmedRounds)
	}
	// A node that hushed the others gives them their turn to look, unless the network has no room for it.
	return s.silent >= needed+inFlight && (!s.hushing || !s.calling || n.allHaveLooked())
}

// ownQueue is a backlog long enough to hide a beat. Less than that is only jitter.
func (n *node) ownQueue() time.Duration { return max(n.backlog()-n.claim.beat/4, 0) }

func (n *node) conclude() {
	s := &n.suspicion
	why := fmt.Sprintf("leader %s silent for %v", n.claim.id, n.silence())
	if s.hasty {
		why = fmt.Sprintf("leader %s closed its port and does not answer", n.claim.id)
	}
	n.noteSevered(n.upstream.parent)
	// A successor that hears nobody may just be deaf, so it stands like any other node.
	n.giveUp(why, !s.outranked && (s.heardFellow || s.shared || s.hasty || n.claim.size <= 2))
}

// heedGivingUp takes the news that another node has waited out the beat after last.
func (n *node) heedGivingUp(last mark) {
	if n.state != following || !last.covers(n.claim.mark) {
		return
	}
	if s := &n.suspicion; !s.shared {
		s.shared, s.next = true, min(s.next, max(n.now, n.upstream.beatAt+n.claim.beat*5/4))
	}
	if n.isSure(n.net.Link(n.upstream.parent)) {
		n.conclude()
	}
}

// giveUp leaves the claim, and takes its place if this node is next in line and may.
func (n *node) giveUp(why string, mayTakeOver bool) {
	if n.claim.phase == reigning {
		n.why = why
	}
	first, superior := n.isFirstSuccessor(), n.superiorAtHand()
	n.becomeOrphan()
	if superior != "" {
		n.ask(superior) // with no leader to keep, there is no reason to wait out the preempt delay
	} else if first && mayTakeOver && n.canLead() {
		n.takeOver("this node was next in line")
		return
	}
	if n.suspicion.looked && !n.suspicion.outranked && superior == "" {
		n.campaign.standAt = n.now // it has been asking around, and has met nobody to wait for
	}
	n.startSweep()
	n.expireChildren()
	n.send(n.upstream.parent, kindAnswer, 0)
	for _, c := range n.tree.children {
		n.send(c.id, kindAnswer, 0)
	}
}
