package mesh

import "github.com/doyen/doyen/internal/election/mesh/message"

// This file is what only nodes of release 827099c need. They do not search when a candidate calls for it, nor say
// that they are still waiting. Each looks for another path as soon as a beat is late, and takes it that all have.

// asking gives the flags of a probe that must be answered. Such a node, if it has many children, needs both.
const asking = message.Asking | message.Stranded

// hurryForOldProbe takes this node's turn at once, since the sender will not wait for it.
func (n *node) hurryForOldProbe(m *message.Message) {
	if !m.Has(message.Stranded) && n.now >= n.lateAt() && !n.inquiry.Active() {
		n.turn.at = min(n.turn.at, n.now)
	}
}

// waitForOldMember takes a report with news. The sender's branch has been searched only once it has stopped growing.
func (n *node) waitForOldMember(m *message.Message) {
	if !m.Has(message.Thorough) {
		n.inquiry.Hold(n.now + n.pace.Grace())
	}
}

// oldParentWantsReport reports that the sender of a question, which does not ask, lacks a report or has had none for long.
func (n *node) oldParentWantsReport(m *message.Message) bool {
	return !m.Has(message.Counted) || n.now-m.Heard > n.pace.ReportPeriod(false, m.Load)
}
