// Package inquiry is what nodes do when a beat is late, or they have no leader. In its turn a node stands as
// a candidate, and asks the others: "I have nothing newer than this beat, and this is my rank." A node with a
// newer beat sends it, which ends the inquiry. Any other joins the best candidate that it hears, and tells it
// whether to wait. It is an echo wave with extinction, and like Raft's pre-vote it disturbs no live leader.
//
// Invariant: a candidate wins only when no better one is known and nobody is still waiting.
package inquiry

import (
	"time"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/members"
)

// Role is a node's part in an inquiry.
type Role uint8

// The roles.
const (
	Outside   Role = iota
	Scout          // it cannot lead, and looks for a way to the leader on its own
	Listener       // it holds back for a candidate that has not asked it to answer
	Member         // it answers to a candidate, through its parent
	Candidate      // it asks
)

// Inquiry is one node's side of the best inquiry that it knows. Its tree is apart from the leader's, which
// a false alarm leaves as it was. A node never changes parents within one inquiry, so there is no circle.
type Inquiry struct {
	Role    Role
	Claim   claim.Claim // the candidate's
	Parent  string
	Hops    int
	Since   uint64 // the beat since which answers count: the first, or the first that called for a search
	Canvass Canvass
	Replies members.Table
	Owed    bool // the parent has asked for a report

	reported   members.Summary
	reportedAt election.Time
	RepeatAt   election.Time // when the question next goes to the children
	expiresAt  election.Time
	heldUntil  election.Time
	expired    claim.Tombstones
}

// Active reports that the node has a candidate, be it itself.
func (q *Inquiry) Active() bool { return q.Role >= Listener }

// Shares reports that h is a beat, old or new, of this inquiry.
func (q *Inquiry) Shares(h *claim.Head) bool { return q.Concerns(h) && h.Phase == claim.Standing }

// Concerns reports that h is any beat of this inquiry's candidate, even from a reign before or since.
func (q *Inquiry) Concerns(h *claim.Head) bool { return q.Active() && h.Boot == q.Claim.Boot }

// Prefers reports that this node would leave what it has for h's candidate. It takes a candidate's word with no
// proof of a two-way link only until that has once come to nothing, so a deaf one holds nobody up for long.
func (q *Inquiry) Prefers(h *claim.Head, proved bool) bool {
	return !q.expired.Cover(h.Mark) && (proved || !q.expired.Know(h.Boot)) && (!q.Active() || h.Outranks(q.Claim.Rank))
}

// Begin takes up a role, in place of any other.
func (q *Inquiry) Begin(now election.Time, role Role, c *claim.Claim, parent string, hops int) {
	q.Role, q.Parent, q.Hops, q.Since = role, parent, hops, c.Seq
	q.Replies, q.expiresAt, q.heldUntil = members.Table{}, election.Never, now
	q.Claim.CopyFrom(c)
	q.RepeatAt = now + c.Beat
	q.Canvass.Begin(now)
}

// Update takes a newer beat of the candidate, and reports whether it calls for a new round.
func (q *Inquiry) Update(now election.Time, c *claim.Claim) (newRound bool) {
	if newRound = c.Searching && !q.Claim.Searching; newRound {
		q.NewRound(now, c.Seq)
	} else if q.Claim.Searching && !c.Searching { // called off
		q.Canvass.Begin(now)
	}
	q.Claim.CopyFrom(c)
	return newRound
}

// NewRound discounts the answers so far.
func (q *Inquiry) NewRound(now election.Time, seq uint64) {
	q.Since = seq
	q.Canvass.Begin(now)
}

// ExpireAt holds back for the candidate until the given time.
func (q *Inquiry) ExpireAt(until election.Time) { q.expiresAt = until }

// ExpiresAt is when a candidate that has fallen silent is given up.
func (q *Inquiry) ExpiresAt() election.Time { return q.expiresAt }

// Hold keeps the candidate waiting for a better node that is still making its own check.
func (q *Inquiry) Hold(until election.Time) { q.heldUntil = max(q.heldUntil, until) }

// ReadyAt is when this node will have heard out every peer that it had to.
func (q *Inquiry) ReadyAt() election.Time { return max(q.Canvass.DoneAt(), q.heldUntil) }

// Edges lists the node's parent and children in the inquiry's tree. Whatever ends the inquiry here must reach them.
func (q *Inquiry) Edges(yield func(string) bool) {
	if q.Role < Member || q.Role == Member && !yield(q.Parent) {
		return
	}
	q.Replies.Children(yield)
}

// End leaves the inquiry.
func (q *Inquiry) End() { q.Role, q.Replies = Outside, members.Table{} }

// Abandon leaves the inquiry, and refuses its beats up to last from now on.
func (q *Inquiry) Abandon(last claim.Mark) {
	q.expired.Add(last)
	q.End()
}

// Report returns how many copies of a member's summary to send now, and when to look again. The end of a wait
// goes at once, and in several copies, as the verdict hangs on it. Other changes are gathered for a while.
func (q *Inquiry) Report(now election.Time, s members.Summary, gather time.Duration, copies int) (due election.Time, send int) {
	switch {
	case q.Owed:
		send = 1
	case s.Waiting != q.reported.Waiting:
		send = copies
	case s.Waiting && s.Challenger == q.reported.Challenger || !s.Differs(q.reported):
		return election.Never, 0
	case now < q.reportedAt+gather:
		return q.reportedAt + gather, 0
	default:
		send = 1
	}
	q.Owed, q.reported, q.reportedAt = false, s, now
	return election.Never, send
}
