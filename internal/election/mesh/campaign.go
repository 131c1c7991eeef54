package mesh

import (
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/discovery"
	"github.com/doyen/doyen/internal/election/mesh/inquiry"
	"github.com/doyen/doyen/internal/election/mesh/members"
	"github.com/doyen/doyen/internal/election/mesh/message"
	"github.com/doyen/doyen/internal/election/mesh/timing"
)

// This file is the candidate's part in an inquiry.

// stand begins an inquiry with a sample: the other successors, who are the likeliest to stand too, and a
// neighbour or more.
func (n *node) stand() {
	q := &n.inquiry
	former := slices.Collect(q.Edges)
	n.seq++
	q.Begin(n.now, inquiry.Candidate, &claim.Claim{
		Head: claim.Head{Mark: claim.Mark{Boot: n.Boot, Seq: n.seq}, Rank: n.rank(), Term: n.term, Succeeds: n.claim.Mark},
		Beat: n.pace.Beat, Size: 1, Probing: n.hearsDirectly(n.claim.ID),
	}, "", 0)
	n.campaign = inquiry.NewCampaign(n.now, n.expected())
	n.budget = timing.NewBudget(n.now) // what it has spent as one of many does not count against it now
	n.beginRound(former)
	if n.state == following {
		n.detector.Hurry(n.now)
	}
	if n.place() < claim.Line {
		for _, peer := range n.claim.Successors {
			n.canvass(peer)
		}
	}
	// The newest neighbours are the likeliest to be alive.
	for _, peer := range slices.Backward(n.discovery.Neighbours()) {
		if q.Canvass.Len() >= min(claim.Line, claim.Line-1+n.place()) {
			break
		}
		n.canvass(peer)
	}
}

// expected is how many nodes the last leader left behind, or zero if that is not known.
func (n *node) expected() int {
	switch {
	case n.state == following:
		return max(n.claim.Size-1, 1)
	case n.claim.Boot == 0 || n.now-n.detector.HeardAt() > n.pace.Slowest(n.claim.Lag, 0):
		return 0
	}
	switch n.claim.Cause {
	case claim.Stopping, claim.PortClosed:
		return max(n.claim.Size-1, 1)
	case claim.Resigned, claim.Ineligible, claim.Preempted, claim.Restarted:
		return n.claim.Size
	}
	return 0
}

func (n *node) crowded() bool { return n.claim.Size > discovery.Crowd }

// pursue takes the candidate's next step.
func (n *node) pursue() election.Time {
	q := &n.inquiry
	if n.now >= q.RepeatAt {
		n.repeatQuestion()
	}
	island := n.replies(false)
	step, at := n.campaign.Review(n.now, q, n.facts(island))
	switch step {
	case inquiry.Wait:
		return min(at, q.RepeatAt)
	case inquiry.CallRoll:
		if !n.pace.Wide() && n.campaign.Expected > 0 {
			n.callQuietly() // it will be a while before the last is asked
		}
		for _, peer := range n.everybody() {
			n.canvass(peer)
		}
	case inquiry.CallQuiet:
		n.callQuietly()
	case inquiry.Search:
		n.search()
	case inquiry.Win:
		return n.conclude(island)
	}
	return min(n.askAround(), n.pursue())
}

func (n *node) facts(island members.Summary) inquiry.Facts {
	expected, link := n.campaign.Expected, n.net.Link(n.uplink.Parent)
	f := inquiry.Facts{
		Island: island, Enough: expected, Narrow: !n.pace.Wide() || n.crowded(),
		SampleFor: n.pace.SampleFor(link), SlowFor: n.pace.NextWord(link),
		SureAt: max(n.silentAt(n.patienceWith(island.Size)), n.rivalUntil()),
		// A sample speaks for all only if no count is needed, and all heard the leader alike or are too many to ask.
		Thrifty: expected > 0 && n.bigEnough(1) && (n.claim.Depth == 1 || n.discovery.Dense(n.net.Entries()) || n.pace.Exchange() > n.pace.Grace()),
	}
	if expected == 0 {
		f.Enough = n.net.GroupSize()
		missing := island.Size < f.Enough
		// Loss can hide a node only if one is missing, or if the address book has proved incomplete.
		f.StableFor = n.pace.Stable(n.Beat, n.Patience, island.Lag, island.Lossy && island.Size != f.Enough, missing && n.term == 0 && n.turn.first)
		f.Greeting = missing && n.discovery.Sweeping()
	}
	if n.Lease == nil {
		f.Enough = max(f.Enough, n.MinIsland)
	}
	return f
}

// patienceWith is the patience of a candidate that has heard so many nodes, itself included. One that should have
// heard others and has not is likelier to be deaf than to be the only one left.
func (n *node) patienceWith(heard int) time.Duration {
	patience := n.patience()
	if heard > 1 {
		return patience
	}
	if patience = max(patience, n.pace.Unconfirmed()); n.claim.Size > 2 {
		patience += n.pace.Unconfirmed()
	}
	return patience
}

func (n *node) nextQuestion() {
	c := &n.inquiry.Claim
	n.seq++
	island := n.replies(false)
	c.Seq, c.Rank, c.Size, c.Heir = n.seq, n.rank(), island.Size, ""
	if island.Challenger.Outranks(c.Rank) {
		c.Heir = island.Challenger.ID
	}
}

// repeatQuestion shows that the candidate is alive.
func (n *node) repeatQuestion() {
	q := &n.inquiry
	n.nextQuestion()
	if n.state == leaderless { // the wait may be long
		// With nobody missing there is nobody to search for, and in a large group a search is slow.
		q.Claim.Searching = n.campaign.Searching() && (n.campaign.Expected > 0 || q.Claim.Size < max(n.net.GroupSize(), n.MinIsland) || n.pace.Wide())
		q.Claim.Beat = n.pace.NextBeat(n.Beat, message.MaxBeat, n.traffic(q.Claim.Size))
	}
	n.relayQuestion()
	switch {
	case n.campaign.Quiet():
		n.callQuietly()
	case q.Claim.Searching && q.Claim.Size == 1 && n.now >= q.ReadyAt() && n.now < n.silentAt(n.patienceWith(1)):
		n.turn.searched = true
		n.search() // its own deafness may have passed
	}
}

func (n *node) callQuietly() {
	body := n.question(message.Quiet)
	if !n.pace.Wide() && n.net.Multicast(message.Heartbeat, body) {
		return
	}
	for _, peer := range n.everybody() {
		if !n.inquiry.Canvass.Lists(peer) && peer != n.claim.ID {
			n.net.Send(peer, message.Heartbeat, body)
		}
	}
}

func (n *node) search() {
	q := &n.inquiry
	n.nextQuestion()
	q.Claim.Searching = true
	silent := q.Canvass.Conclude()
	q.NewRound(n.now, n.seq)
	if n.canvassGap() > n.pace.Moment() { // asking them again would take long
		for _, peer := range silent {
			q.Canvass.Add(peer, 0)
		}
	}
	n.beginRound(slices.Collect(q.Replies.Children))
}

// conclude takes the lead, if the island is large enough.
func (n *node) conclude(island members.Summary) election.Time {
	q, first := &n.inquiry, n.state == following && n.place() == 0
	if !n.campaign.Quiet() && island.Size < n.campaign.Expected {
		n.concludeCanvass()
	}
	if n.state == following {
		n.leave(claim.NoCause)
	}
	switch {
	case n.bigEnough(island.Size):
		how := "won the election with the best rank in its island"
		if first {
			how = "this node was next in line"
		}
		n.beginReign(how, n.estate(island))
		return never
	case q.Claim.Cause == claim.TooSmall && island.Challenger.ID != "":
		n.withdrawCandidacy(claim.TooSmall, island.Challenger.ID)
		return n.turn.at
	}
	// It stands on. The island may grow, or a member that needs fewer nodes may ask for its place.
	q.Claim.Cause, n.campaign.Expected = claim.TooSmall, 0
	return q.RepeatAt
}

// estate is what a winner knows of its island until the first reports are in.
func (n *node) estate(island members.Summary) claim.Claim {
	if n.campaign.Quiet() {
		return n.inheritance(n.campaign.Expected)
	}
	c := claim.Claim{Size: island.Size, Depth: island.Depth, Lag: island.Lag}
	for i, r := range island.Best {
		c.Successors[i] = r.ID
	}
	if island.Size > 1 || n.claim.Size == 2 { // else it may be deaf, and nobody should take its word on trust
		c.Succeeds = n.claim.Mark
	}
	return c
}

// withdrawCandidacy sends the candidate's last beat.
func (n *node) withdrawCandidacy(cause claim.Cause, heir string) {
	c := &n.inquiry.Claim
	n.nextQuestion()
	c.Phase, c.Cause, c.Heir = claim.Retired, cause, heir
	n.passWithdrawal()
}

func (n *node) passWithdrawal() {
	q := &n.inquiry
	for child := range q.Replies.Children {
		n.net.Send(child, message.Heartbeat, n.question(0))
	}
	if q.Claim.Heir == n.ID && n.mayStand() && n.bigEnough(q.Claim.Size) {
		if n.state == following {
			n.leave(claim.NoCause)
		}
		n.beginReign("the best-ranked node needs a larger island", claim.Claim{Size: q.Claim.Size})
		return
	}
	for peer := range q.Edges {
		n.owe(peer)
	}
	q.Abandon(q.Claim.Mark)
	n.awaitTurn(n.pace.HeadStart(n.claim.Lag))
}
