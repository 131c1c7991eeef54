package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/engine"
)

// standsAside relies on a puppet leading whenever the engine lets it.
func (h *host) standsAside() bool {
	s := h.Status(h.rig.now)
	return s.Role == election.Follower && strings.Contains(s.Problem, "stands aside")
}

func (r *rig) cloneOfA() *host {
	clone := r.start("a", "clone", at("b", "B"))
	for range 2 {
		clone.say("b", "from the clone")
		r.wait(1)
	}
	return clone
}

func TestACloneStandsAsideUntilTheOriginalIsGone(t *testing.T) {
	r := newRig(t)
	a, b := r.pair()
	clone := r.cloneOfA()
	for range 50 {
		if r.wait(1); !clone.standsAside() || a.standsAside() {
			t.Fatalf("the clone is %+v and the original %+v", clone.Engine.View(), a.Engine.View())
		}
	}
	if problem := b.Status(r.now).Problem; !strings.Contains(problem, `both live with the id "a"`) {
		t.Errorf("the witness says %q", problem)
	}
	clone.say("b", "muted")
	a.say("b", "original")
	b.expectHeard("a: original")

	r.kill("A")
	r.wait(20)
	clone.say("b", "heir")
	b.expectHeard("a: heir")
}

func TestADeadClonesPacketsCannotTakeTheSession(t *testing.T) {
	r := newRig(t)
	_, b := r.pair()
	r.cloneOfA()
	r.settle()
	r.kill("clone")
	for _, f := range slices.Clone(r.log) {
		if f.from == "clone" {
			b.expectDrop(engine.Unproved, "A", f.Bytes)
		}
	}
}

func TestOfTwoClonesThatMeetTheYoungerStandsAside(t *testing.T) {
	for _, olderAsks := range []bool{true, false} {
		r := newRig(t)
		older := r.start("a", "old", at("", "young"))
		r.wait(5)
		younger := r.start("a", "young", at("", "old"))
		if olderAsks {
			older.seekAll()
		} else {
			younger.seekAll()
		}
		if r.wait(50); older.standsAside() || !younger.standsAside() {
			t.Errorf("the older is %+v and the younger %+v", older.Engine.View(), younger.Engine.View())
		}
	}
}
