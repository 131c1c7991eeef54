// Package mesh elects one leader in every island of a network whose links may be lossy, one-way, many
// hops long or gone. docs/mesh.md explains it at length.
//
// There is one rule: follow the best live claim that you hear over a two-way link, and pass it on.
// A node is always in one of three states:
//
//   - It follows another node's claim (follow.go). It relays each beat to its children (tree.go), reports
//     to its parent (report.go), and when a beat is late it asks around before it gives up (suspect.go).
//   - It is an orphan, with no claim. It waits its turn and then stands (elect.go).
//   - It makes a claim of its own, as a candidate and then as leader (lead.go), until it hands over
//     (handover.go) or meets a better leader (merge.go).
//
// In every state it looks for the peers that its island lacks (seek.go).
package mesh

import (
	"time"

	"github.com/doyen/doyen/internal/election"
)

// MaxPeers is the largest group.
const MaxPeers = 10_000

// Spec describes mesh to the engine.
var Spec = election.Spec{
	Name: "mesh", Code: 1, MaxPeers: MaxPeers, Adaptive: true,
	Kinds: []election.KindInfo{
		kindHeartbeat: {Name: "Heartbeat"},
		kindReport:    {Name: "Report"},
		kindProbe:     {Name: "Probe"},
		kindAnswer:    {Name: "Answer"},
		kindDetach:    {Name: "Detach"},
		kindRival:     {Name: "Rival"},
		kindMerged:    {Name: "Merged"},
		kindCount:     {Name: "Count"},
	},
	New: func(now election.Time, s election.Settings, net election.Network) election.Algorithm {
		return newNode(now, s, net)
	},
}

const never = election.Never

type state uint8

const (
	orphan state = iota
	following
	claiming
)

type node struct {
	election.Settings
	net election.Network
	now election.Time // of the call in progress

	heardAt election.Time // when any message last came

	state state
	claim claim  // the one followed or made; on an orphan, the last one
	seq   uint64 // of this node's own last beat, in whatever term
	term  uint64 // the highest seen

	eligible   bool
	leaving    bool
	resigned   bool          // since it last led, so it does not preempt its way back
	asideUntil election.Time // it does not stand before this, having just handed over

	upstream  upstream
	suspicion suspicion
	graves    graves
	tree      tree
	campaign  campaign
	straggler straggler
	office    office
	contact   contact
	count     count
	merges    merges
	seeker    seeker

	view    election.View
	why     string // the cause of the next change of view
	elected election.Boot
	in      message
	out     []byte
	answer  []byte // the lease's part of a report
}

func newNode(now election.Time, s election.Settings, net election.Network) *node {
	n := &node{Settings: s, net: net, now: now, eligible: !s.Ineligible, asideUntil: now}
	n.view.Reason = "starting"
	n.suspicion.next, n.tree.reviewAt, n.contact.probeAt = never, never, never
	n.startSeeking()
	n.awaitTurn(n.firstTurn())
	return n
}

func (n *node) Receive(now election.Time, from election.Message) error {
	if from.Kind > kindCount {
		return nil
	}
	m := &n.in
	if err := m.decode(from, n.net); err != nil {
		return err
	}
	if m.majority != (n.Lease != nil) {
		return election.Mismatch("the sender runs in the other mode; give all nodes the same mode")
	}
	n.now, n.heardAt = now, now
	defer n.settle()
	m.proved = n.isRecent(m)
	n.noticeRestart(m.from)
	if m.proved {
		n.term = max(n.term, m.claim.term)
		n.noteNeighbour(m.from)
		n.watchStraggler(m)
	}
	switch from.Kind {
	case kindHeartbeat:
		return n.onHeartbeat(m)
	case kindReport:
		return n.onReport(m)
	case kindProbe:
		n.onProbe(m)
	case kindAnswer:
		n.onAnswer(m)
	case kindDetach:
		n.onDetach(m)
	case kindRival:
		n.onRival(m)
	case kindMerged:
		n.onMerged(m)
	case kindCount:
		n.collect(m)
	}
	return nil
}

func (n *node) Deadline() election.Time {
	due := min(n.seeker.next, n.tree.reviewAt, n.contact.probeAt)
	switch n.state {
	case orphan:
		due = min(due, n.campaign.standAt)
	case following:
		due = min(due, n.suspicion.next)
	case claiming:
		due = min(due, n.office.beatAt, n.office.countBy, n.campaign.winAt)
	}
	if n.Lease != nil {
		due = min(due, n.Lease.Deadline())
	}
	return due
}

func (n *node) Tick(now election.Time) {
	n.now = now
	if n.Lease != nil {
		n.Lease.Tick(now)
	}
	if now >= n.contact.probeAt {
		n.keepContact()
	}
	if n.state == following && now >= n.suspicion.next {
		n.investigate()
	}
	if n.state == orphan && now >= n.campaign.standAt {
		n.takeTurn()
	}
	if now >= n.tree.reviewAt {
		n.review()
	}
	if n.state == claiming {
		n.tickOffice()
	}
	if now >= n.seeker.next { // last, as the others may start a sweep
		n.seek()
	}
	n.settle()
}

// settle ends every call: it serves the lease and brings the view up to date.
func (n *node) settle() {
	if n.state == following && n.outranksCandidate(&n.claim.head) {
		n.stand()
	}
	if n.Lease != nil {
		n.carryLease()
	}
	n.refreshView()
}

// beat is the period in force: the leader's, so that nodes with different settings agree on what is late.
func (n *node) beat() time.Duration {
	if n.state == following {
		return n.claim.beat
	}
	return n.Beat
}

func (n *node) rank() rank { return rank{n.ID, n.Tier, n.Priority} }

func (n *node) canLead() bool { return n.eligible && !n.Witness }

// mayLead reports that an island of this size is large enough. In majority mode the lease decides that.
func (n *node) mayLead(size int) bool { return n.Lease != nil || size >= n.MinIsland }

// leads reports that this node has won an election. In majority mode it may still lack the lease.
func (n *node) leads() bool { return n.state == claiming && n.claim.phase == reigning }

// hasLeader reports that this node makes or follows the claim of a winner.
func (n *node) hasLeader() bool { return n.state != orphan && n.claim.phase == reigning }

// shares reports that h is a beat, old or new, of the claim that this node follows or makes.
func (n *node) shares(h *head) bool { return n.state != orphan && h.boot == n.claim.boot }
