package mesh

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/inquiry"
)

// story words a change of view. It begins with how the last leader went, and ends with who came next.
type story struct {
	view     election.View
	why      string
	better   string // the candidate that this one made way for
	attended bool   // this node took part in the election
}

func (s *story) begin(why string) { s.why = why }

func (s *story) then(outcome string) {
	if s.why != "" {
		outcome = s.why + "; " + outcome
	}
	s.why = outcome
}

func (s *story) silence(leader string, d, beat time.Duration) {
	if d <= beat {
		s.why = fmt.Sprintf("leader %s is gone, says its successor", leader)
		return
	}
	s.why = fmt.Sprintf("leader %s silent for %v", leader, d.Round(min(beat/10, 100*time.Millisecond)).Round(time.Millisecond))
}

func (s *story) outranked(by string) { s.better = by }

func (s *story) newLeader(c *claim.Claim, again bool) {
	switch {
	case s.why == "" && s.attended:
		s.then(c.ID + " won the election")
	case s.why == "":
		s.then("found leader " + c.ID)
	case again:
		s.why = "leader " + c.ID + " is heard again"
	default:
		s.then(c.ID + " leads now")
	}
}

func (s *story) reason(v election.View, elected string) string {
	switch {
	case v.Leader != "":
		return cmp.Or(s.why, v.Leader+" holds a new lease")
	case elected != "" && s.why != "":
		return strings.Replace(s.why, elected+" leads now", elected+" is elected", 1) + "; waiting for the lease"
	case elected != "":
		return fmt.Sprintf("the lease of %s lapsed, as no majority renewed it in time", elected)
	case v.Role == election.Candidate:
		return cmp.Or(s.why, "no leader found") + "; standing for election"
	case s.view.Role == election.Candidate && s.better != "":
		return fmt.Sprintf("candidate %s has a better rank", s.better)
	}
	return cmp.Or(s.why, "no longer standing for election")
}

// show makes v the view. Elected is the election's winner, which in majority mode may lack the lease.
func (s *story) show(v election.View, elected string) {
	if v.Reason = s.view.Reason; v.Role != s.view.Role || v.Leader != s.view.Leader || v.Token != s.view.Token {
		v.Reason = s.reason(v, elected)
	}
	if s.view, s.better = v, ""; v.Leader != "" {
		s.why = ""
	}
}

func (n *node) View() election.View { return n.story.view }

func (n *node) refreshView() {
	v, elected := election.View{Term: n.term}, ""
	if n.state != leaderless {
		elected, v.Term = n.claim.ID, n.claim.Term
		v.Draining = n.state == leading && n.reign.handover.Draining()
	}
	named := elected != ""
	if named && n.Lease != nil {
		tenure := n.Lease.Holder()
		// A leader whose lease lapsed during a handover has no use for another.
		resumed := v.Draining && tenure.Token != n.story.view.Token
		if named = tenure.Token != 0 && (n.state == following || n.holdsLease() && !resumed); named {
			v.Token, v.Until = tenure.Token, tenure.Until
		}
	}
	if named {
		v.Leader, v.Meta = n.claim.ID, n.claim.Meta
	}
	switch {
	case n.state == leading && named:
		v.Role = election.Leader
	case n.state == leading, n.state == leaderless && n.inquiry.Role == inquiry.Candidate:
		v.Role = election.Candidate
	}
	n.story.attended = n.inquiry.Active()
	n.story.show(v, elected)
}

func (n *node) Position() election.Position {
	p := election.Position{Island: 1, Patience: n.patience(), Price: n.pace.Price(n.pace.Size)}
	if n.state == leaderless {
		if n.inquiry.Active() {
			c := &n.inquiry.Claim
			p.Island, p.Claimant, p.TooSmall = c.Size, c.ID, c.Cause == claim.TooSmall
		}
		return p
	}
	p.Island, p.Claimant, p.Successors = n.claim.Size, n.claim.ID, n.claim.Successors[:]
	p.Resigned = n.fitness.resigned && n.outranksLeader()
	if end := slices.Index(p.Successors, ""); end >= 0 {
		p.Successors = p.Successors[:end]
	}
	if n.state == leading && n.claim.Beat > n.Beat {
		p.Lengthened = n.claim.Beat
	}
	if n.state == following {
		p.Parent, p.Hops = n.uplink.Parent, n.uplink.Hops
		link := n.net.Link(p.Parent)
		p.Patience = max(n.patienceWith(n.claim.Size-1), n.pace.Late(link)+n.pace.Thorough(link, 1).Takes())
	}
	return p
}
