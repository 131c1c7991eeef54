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
	// widenAfter is the round from which every known peer is asked, not only the nearest.
	widenAfter = 3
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

	// A witness hears the leader directly, and has no newer beat either.
	witness         string
	asked, answered int

	heardFellow bool // this node is not deaf
	outranked   bool // a fellow has a better rank, so the list of successors is out of date
	shared      bool // another node has given up on the same beat
	hasty       bool
}

// expectBeat starts the wait for the next beat. Nodes that can neither succeed the leader nor find a way
// round a break wait one beat more, and usually hear from the successor first.
func (n *node) expectBeat() {
	wait := n.claim.beat * 5 / 4
	if n.claim.place(n.ID) == successorCount && (n.claim.depth == 1 || n.crowded()) {
		wait += n.claim.beat
	}
	if n.suspicion.total > 0 && n.claim.phase == reigning {
		n.seeker.sweep = 0
	}
	n.suspicion = suspicion{next: n.now + wait + 2*n.net.Link(n.upstream.parent).Jitter}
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

// Doubt starts a quick check. A live leader passes it by answering any one probe.
func (n *node) Doubt(now election.Time, peer string) {
	n.now = now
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

// roundGap never lets probes pile up on a link that is slow because it is full.
func (n *node) roundGap(link election.Link) time.Duration {
	pace := calmPace
	switch {
	case n.suspicion.hasty:
		pace = hastyPace
	case n.isFirstSuccessor() || n.suspicion.silent > leastRounds:
		pace = quickPace
	}
	return min(max(n.claim.beat/time.Duration(pace), link.RoundTrip/4), n.claim.beat/2)
}

// investigate runs one round. Verdicts count rounds that were really run, so this node's own stall
// cannot use up its patience.
func (n *node) investigate() {
	s, link := &n.suspicion, n.net.Link(n.upstream.parent)
	if n.now-s.next > n.claim.beat/2 {
		*s = suspicion{next: n.now} // whatever stalled this node may have stalled the leader too
	}
	if n.isSure(link) {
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
		n.askAround()
	}
}

// askAround probes the witness and one more peer, the other successors first. A neighbour that has the
// beat sends it; one that has not, sends the next that it gets.
func (n *node) askAround() {
	s := &n.suspicion
	least := n.leastRounds()
	if s.witness != "" && (s.total <= 2*least || s.answered >= s.asked) {
		s.asked++
		n.send(s.witness, kindProbe, n.asking())
	}
	if n.isFirstSuccessor() && s.total > widenAfter && s.total <= least {
		n.send(n.upstream.parent, kindProbe, n.asking()) // in case only the leader's own link is losing packets
	}
	if s.total == widenAfter {
		n.startSweep()
	}
	peer := ""
	if s.total <= successorCount {
		peer = n.claim.successors[(n.claim.place(n.ID)+s.total)%successorCount]
	}
	if peer == "" || peer == n.ID || n.claim.depth > 1 && s.total%2 == 0 {
		if s.total > least && s.total%4 != 0 {
			return
		}
		peer = n.nextNeighbour()
	}
	if peer != "" && peer != s.witness && peer != n.upstream.parent {
		n.send(peer, kindProbe, n.asking())
	}
}

func (n *node) leastRounds() int {
	if n.isFirstSuccessor() {
		return 2 * leastRounds
	}
	return leastRounds
}

// isSure reports whether the silence can no longer be put down to chance.
func (n *node) isSure(link election.Link) bool {
	s := &n.suspicion
	inFlight := int(min(allowance(link)/n.roundGap(link), maxRounds))
	needed := roundsFor(lossOf(link))
	if s.hasty {
		return s.silent >= max(needed, hastyRounds)+inFlight
	}
	if n.now-n.upstream.beatAt < n.patience() {
		return false
	}
	needed = max(needed, n.leastRounds())
	if s.shared && s.total >= needed+inFlight {
		return true
	}
	// Loss that has only just begun is in no estimate yet, but it would show as probes that the witness
	// left unanswered. With no such witness, assume the worst.
	if s.answered < n.leastRounds()*2/3 || s.asked-s.answered > inFlight {
		needed = max(needed, unconfirmedRounds)
	}
	return s.silent >= needed+inFlight
}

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

// heedFellow takes an answer from a node that is waiting for the same beat.
func (n *node) heedFellow(m *message) {
	s := &n.suspicion
	if s.total == 0 {
		return
	}
	s.heardFellow = true
	s.outranked = s.outranked || m.sender.beats(n.rank())
	switch {
	case m.hops < n.upstream.hops:
		// Only a node nearer the leader can vouch, so nodes cannot keep a dead leader alive in a circle.
		s.silent, s.vouchedUntil = 0, n.now+n.claim.beat/2
	case m.from == s.witness:
		s.answered++
	case s.witness == "" && m.hops == 1 && n.upstream.hops == 1:
		s.witness = m.from
	}
}

// heedGivingUp takes the news that another node has waited out the beat after last.
func (n *node) heedGivingUp(last mark) {
	if n.state != following || !last.covers(n.claim.mark) {
		return
	}
	n.suspicion.shared = true
	if n.isSure(n.net.Link(n.upstream.parent)) {
		n.conclude()
	}
}

// giveUp leaves the claim, and takes its place if this node is next in line and may.
func (n *node) giveUp(why string, mayTakeOver bool) {
	if n.claim.phase == reigning {
		n.why = why
	}
	first := n.isFirstSuccessor()
	n.becomeOrphan()
	if first && mayTakeOver && n.canLead() {
		n.takeOver()
		return
	}
	n.startSweep()
	n.expireChildren()
	n.send(n.upstream.parent, kindAnswer, 0)
	for _, c := range n.tree.children {
		n.send(c.id, kindAnswer, 0)
	}
}
