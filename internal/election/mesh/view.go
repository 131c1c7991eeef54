package mesh

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/doyen/doyen/internal/election"
)

func (n *node) View() election.View { return n.view }

// explain adds the end of the story to its beginning, which is how the last leader went.
func (n *node) explain(outcome string) {
	if n.why != "" {
		outcome = n.why + "; " + outcome
	}
	n.why = outcome
}

func (n *node) explainLeader(c *claim) {
	switch {
	case n.why == "" && n.shares(&c.head):
		n.explain(c.id + " won the election")
	case n.why == "":
		n.explain("found leader " + c.id)
	case c.boot == n.claim.boot && !n.shares(&c.head):
		n.why = "leader " + c.id + " is heard again"
	default:
		n.explain(c.id + " leads now")
	}
}

func (n *node) refreshView() {
	old, v := n.view, election.View{Term: n.term, Reason: n.view.Reason}
	elected := n.state != orphan && n.claim.phase == reigning
	named := elected
	if elected && n.Lease != nil {
		tenure := n.Lease.Holder()
		// A leader whose lease lapsed during a handover has no use for another.
		resumed := n.office.handover.cause != causeNone && tenure.Token != old.Token
		if named = tenure.Token != 0 && (n.state == following || n.holdsLease() && !resumed); named {
			v.Token, v.Until = tenure.Token, tenure.Until
		}
	}
	if named {
		v.Leader, v.Meta = n.claim.id, n.claim.meta
	}
	if elected {
		v.Term = n.claim.term
	}
	if n.state == claiming {
		v.Role, v.Draining = election.Candidate, n.office.handover.cause != causeNone
		if named {
			v.Role = election.Leader
		}
	}
	if v.Role != old.Role || v.Leader != old.Leader || v.Token != old.Token {
		v.Reason = n.reason(v, elected)
	}
	if named {
		n.why = ""
	}
	n.view = v
}

func (n *node) reason(v election.View, elected bool) string {
	switch {
	case v.Leader != "":
		return cmp.Or(n.why, fmt.Sprintf("%s holds a new lease", v.Leader))
	case elected && n.why != "":
		return n.why + "; waiting for the lease"
	case elected:
		return fmt.Sprintf("the lease of %s lapsed, as no majority renewed it in time", n.claim.id)
	case v.Role == election.Candidate:
		return cmp.Or(n.why, "no leader found") + "; standing for election"
	case n.state == following && n.view.Role == election.Candidate:
		return fmt.Sprintf("candidate %s has a better rank", n.claim.id)
	}
	return cmp.Or(n.why, "no longer standing for election")
}

func (n *node) Position() election.Position {
	p := election.Position{Island: 1, Patience: n.patience()}
	if n.state == orphan {
		return p
	}
	p.Island, p.Claimant = n.claim.size, n.claim.id
	p.TooSmall = n.claim.phase == standing && n.claim.cause == causeTooSmall
	p.Resigned = n.resigned && n.outranksLeader()
	p.Successors = n.claim.successors[:]
	if end := slices.Index(p.Successors, ""); end >= 0 {
		p.Successors = p.Successors[:end]
	}
	if n.state == following {
		p.Parent, p.Hops = n.upstream.parent, n.upstream.hops
		link := n.net.Link(p.Parent)
		rounds := roundsFor(lossOf(link))
		if n.claim.size <= 2 || p.Hops > 1 {
			rounds = max(rounds, unconfirmedRounds)
		}
		p.Patience = max(p.Patience, n.claim.beat*5/4+time.Duration(rounds)*n.claim.beat/quickPace+allowance(link))
	}
	return p
}
