package mesh

import (
	"testing"

	"github.com/doyen/doyen/internal/election/mesh/claim"
	"github.com/doyen/doyen/internal/election/mesh/meshtest"
	"github.com/doyen/doyen/internal/election/mesh/message"
)

func TestAnOvertakenBeatOfTheLastLeaderDoesNotDetachANodeFromItsParent(t *testing.T) {
	rig := meshtest.New(t, "c")
	n := newNode(0, rig.Me.Settings, rig.Network)
	hears := func(from string, c claim.Claim) {
		rig.Must(n.dispatch(rig.Message(from, message.Heartbeat, c, message.Fed|message.Counted)))
	}
	overtaken, last, next := meshtest.Reign("b", 1), meshtest.Reign("b", 2), meshtest.Reign("d", 1)
	next.Succeeds = last.Mark
	hears("b", last)
	hears("b", next) // it has handed over, and relays its heir's beats
	hears("b", overtaken)
	rig.Expect(message.Detach)
}
