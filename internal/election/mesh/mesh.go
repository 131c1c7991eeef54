// Package mesh elects one leader in every island of a network whose links may be lossy, one-way, many
// hops long or gone. docs/mesh.md teaches it.
//
// There is one rule: follow the best live claim that you hear over a two-way link, and pass it on.
//
// The packages below this one hold the state and make the decisions. Each states its invariant in its first
// comment, and none can see the node. This package is the coordinator: it gives them the facts, and sends
// the packets that they call for.
package mesh

import (
	"slices"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/detector"
	"github.com/doyen/doyen/internal/election/mesh/discovery"
	"github.com/doyen/doyen/internal/election/mesh/handover"
	"github.com/doyen/doyen/internal/election/mesh/inquiry"
	"github.com/doyen/doyen/internal/election/mesh/members"
	"github.com/doyen/doyen/internal/election/mesh/merge"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
	"github.com/doyen/doyen/internal/election/mesh/tree"
)

// MaxPeers is the largest group.
const MaxPeers = message.MaxHops

// Spec describes mesh to the engine.
var Spec = election.Spec{
	Name: "mesh", Code: 1, MaxPeers: MaxPeers, Adaptive: true, Kinds: message.Kinds, RoutineKinds: message.RoutineKinds,
	New: func(now election.Time, s election.Settings, net election.Network) election.Algorithm {
		return newNode(now, s, net)
	},
}

const never = election.Never

// state is whom a node takes for its leader. An inquiry runs beside the first two, and changes neither
// until it has a verdict.
type state uint8

const (
	leaderless state = iota
	following
	leading
)

type node struct {
	election.Settings
	net  election.Network
	now  election.Time // of the call in progress
	due  election.Time
	pace timing.Pace

	heardAt election.Time // when any message last came

	state   state
	claim   claim.Claim // the leader's newest beat; on a leaderless node, the last that it had
	seq     uint64      // of this node's own last beat, in whatever claim
	term    uint64      // the highest seen
	past    past
	fitness fitness

	uplink   tree.Uplink
	children tree.Children
	members  members.Table
	reporter members.Reporter

	detector detector.Detector
	outages  detector.Outages
	turn     turn
	inquiry  inquiry.Inquiry
	campaign inquiry.Campaign

	reign    reign
	presence handover.Presence
	border   merge.Border
	notices  merge.Notices

	discovery discovery.Discovery
	meter     timing.Meter
	budget    timing.Budget

	story   story
	elected election.Boot // as the lease was last told
	in      message.Message
	out     message.Writer
	answer  []byte // the lease's part of a report
}

// past is what a node keeps of leaders that it has left.
type past struct {
	claim.Tombstones
	farewell claim.Claim // the last retired claim, for nodes that missed it
}

func newNode(now election.Time, s election.Settings, net election.Network) *node {
	n := &node{
		Settings: s, net: net, now: now, due: now, fitness: fitness{eligible: !s.Ineligible, asideUntil: now},
		discovery: discovery.New(now, net.Entries(), uint64(s.Boot)), meter: timing.NewMeter(now), budget: timing.NewBudget(now),
	}
	n.story.view.Reason = "starting"
	n.setPace()
	n.turn = turn{at: now + max(s.Beat, s.Patience/2), first: true}
	return n
}

func (n *node) Receive(now election.Time, from election.Message) error {
	if !message.Known(from.Kind) {
		return nil
	}
	m := &n.in
	if err := m.Decode(from, n.net); err != nil {
		return err
	}
	if m.Kind != message.Train && m.Has(message.Majority) != (n.Lease != nil) {
		return election.Mismatch("the sender runs in the other mode; give all nodes the same mode")
	}
	n.begin(now)
	defer n.settle()
	if m.Kind == message.Train {
		n.meter.Arrive(now, m.From, m.Train, m.Index, n.net.Link(m.From), n.pace.Beat)
		return nil
	}
	if m.Has(message.Measure) && !m.Multicast {
		defer n.sendTrain(m.From)
	}
	n.heardAt = now
	n.noticeRestart(m.From)
	if m.Proved = now-m.Heard <= n.pace.Proof(n.hearsMulticast(), m.Load, n.net.Link(m.From)); m.Proved {
		n.term = max(n.term, m.Claim.Term)
		n.noteLink(m.From)
	}
	if n.noteLeader(m); m.Proved {
		n.noteParent(m)
		n.noteReply(m)
	}
	return n.dispatch(m)
}

func (n *node) dispatch(m *message.Message) error {
	switch phase := m.Claim.Phase; {
	case m.Kind == message.Heartbeat && phase == claim.Reigning:
		return n.onBeat(m)
	case m.Kind == message.Heartbeat && phase == claim.Retired:
		return n.onFarewell(m)
	case m.Kind == message.Heartbeat:
		n.onCandidate(m)
	case m.Kind == message.Report:
		return n.onReport(m)
	case m.Kind == message.Probe:
		n.onProbe(m)
	case m.Kind == message.Answer && m.Proved:
		n.reconcile(m)
	case m.Kind == message.Detach:
		n.onDetach(m)
	case m.Kind == message.Rival, m.Kind == message.Merged:
		n.onMergeNews(m)
	}
	return nil
}

func (n *node) Deadline() election.Time { return n.due }

func (n *node) Tick(now election.Time) {
	n.begin(now)
	if n.Lease != nil {
		n.Lease.Tick(now)
	}
	n.settle()
}

// begin starts every call.
func (n *node) begin(now election.Time) {
	n.now = now
	n.setPace()
	if now-n.due > n.pace.Slack() {
		n.recoverFromStall()
	}
}

// settle ends every call. Each step does whatever the time and the state call for, whichever event brought
// that about, and says when it is next due.
func (n *node) settle() {
	due := n.inquire()
	due = min(due, n.lead(), n.reviewSubtree(), n.watchBorder(), n.measureFirst(), n.discover())
	if n.Lease != nil {
		due = min(due, n.carryLease())
	}
	n.due = max(due, n.now+1)
	n.refreshView()
}

// setPace gathers the measurements from which all timing follows.
func (n *node) setPace() {
	p := timing.Pace{Beat: n.Beat, Size: n.claim.Size}
	p.Backlog, p.Queue = n.net.Backlog()
	switch {
	case n.state != leaderless:
		p.Beat = n.claim.Beat
	case n.inquiry.Active():
		p.Beat, p.Size = n.inquiry.Claim.Beat, n.net.GroupSize()
	default:
		p.Size = n.net.GroupSize()
	}
	if p.Cost = n.meter.Cost(p.Beat); n.state != leading {
		p.Cost = max(p.Cost, n.claim.Cost)
	}
	p.Size = min(p.Size, MaxPeers) // so that no price overflows
	n.pace = p
}

func (n *node) rank() claim.Rank { return claim.Rank{ID: n.ID, Tier: n.Tier, Priority: n.Priority} }

// place is this node's place in the line of succession.
func (n *node) place() int {
	if place := n.claim.Place(n.ID); place < claim.Line {
		return place
	}
	return max(n.placeByID(), claim.Line)
}

// placeByID stands in for the place where no leader has named it, as ranks are often equal but for their ids.
func (n *node) placeByID() int {
	below, _ := slices.BinarySearch(n.Members, n.ID)
	return len(n.Members) - 1 - below
}

// shares reports that h is a beat, old or new, of the reign that this node follows or has.
func (n *node) shares(h *claim.Head) bool {
	return n.state != leaderless && h.Boot == n.claim.Boot && h.Phase == claim.Reigning
}
