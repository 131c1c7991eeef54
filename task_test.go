package doyen_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/doyen/doyen"
)

func idle(context.Context, doyen.Term) error { return nil }

func TestAPlannedHandoverWaitsForATaskAndAdmitsNoOther(t *testing.T) {
	inBothModes(t, func(t *testing.T, base doyen.Config) {
		g := trio(t, base)
		b, c := g.Node("b"), g.Node("c")
		expectCalm(t, func() { must(t, c.IfLeader(t.Context(), idle)); time.Sleep(lease) }, c)
		must(t, c.IfLeader(t.Context(), func(ctx context.Context, term doyen.Term) error {
			must(t, c.SetEligible(false, ""))
			time.Sleep(3 * lease)
			for _, node := range []*doyen.Node{b, c} {
				if err := node.IfLeader(ctx, idle); !errors.Is(err, doyen.ErrNotLeader) {
					t.Errorf("another task got %v", err)
				}
			}
			if !term.Held() {
				t.Error("the handover did not wait")
			}
			return ctx.Err()
		}))
		time.Sleep(beat)
		must(t, b.IfLeader(t.Context(), idle))
		g.Stop("c")
		if err := c.IfLeader(t.Context(), idle); !errors.Is(err, doyen.ErrClosed) {
			t.Errorf("a closed node gave %v", err)
		}
	})
}

func TestATaskIsToldOfALoss(t *testing.T) {
	inBothModes(t, func(t *testing.T, base doyen.Config) {
		g := trio(t, base)
		err := g.Node("c").IfLeader(t.Context(), func(ctx context.Context, _ doyen.Term) error {
			g.Split([]string{"c"})
			time.AfterFunc(40*beat, g.Heal) // in partition mode the smaller island then yields
			<-ctx.Done()
			return context.Cause(ctx)
		})
		if !errors.Is(err, doyen.ErrLost) {
			t.Errorf("got %v", err)
		}
	})
}
