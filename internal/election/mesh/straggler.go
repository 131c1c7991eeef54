package mesh

import "github.com/doyen/doyen/internal/election"

// straggler is a neighbour that still waits for a leader, while this node has none. It neither stands nor
// relays, so it may be, or hide, the best node of the island. Reports tell the candidate, which waits.
//
// The wait ends with the straggler's patience. Over a lossy link that is long, so there only one that
// outranks the candidate counts.
type straggler struct {
	id    string
	until election.Time
}

func (n *node) watchStraggler(m *message) {
	s, saw := &n.straggler, n.seesStraggler()
	switch {
	case m.grip == late && m.claim.phase == reigning && !n.hasLeader() && (!n.isLossy(m.from) || m.sender.beats(n.claim.rank)):
		*s = straggler{m.from, n.now + deferBeats*n.Beat + allowance(n.net.Link(m.from))}
		if n.campaign.awaited == "" {
			n.campaign.awaited = m.from
		}
		n.seekSoon()
	case m.from == s.id:
		*s = straggler{}
	}
	if n.seesStraggler() != saw {
		n.reviewSoon()
	}
}

func (n *node) seesStraggler() bool {
	return n.straggler.id != "" && n.now < n.straggler.until && !n.hasLeader()
}
