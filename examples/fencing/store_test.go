package fencing_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
	"github.com/doyen/doyen/examples/fencing"
)

func TestALeaderThatFrozeCannotOverwriteItsSuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var store fencing.Store
		group := doyentest.Start(t, doyentest.Configs(doyen.Config{Mode: doyen.Majority}, "a", "b", "c")...)
		old, successor := group.Node("c"), group.Node("b")

		frozen, thawed, oldResult := make(chan struct{}), make(chan struct{}), make(chan error)
		go func() {
			oldResult <- old.Lead(t.Context(), func(ctx context.Context, term doyen.Term) error {
				if err := errors.Join(store.Write(term.Token, "first"), ctx.Err()); err != nil {
					t.Error(err)
				}
				// It has just checked that it leads. This is the worst moment to freeze.
				close(frozen)
				<-thawed
				return store.Write(term.Token, "stale")
			})
		}()
		<-frozen
		group.Split([]string{"c"})

		err := successor.Lead(t.Context(), func(_ context.Context, term doyen.Term) error {
			return store.Write(term.Token, "fresh")
		})
		if err != nil {
			t.Error(err)
		}

		close(thawed)
		if err := <-oldResult; !errors.Is(err, fencing.ErrStale) || store.Read() != "fresh" {
			t.Errorf("the old leader's write gave %v, and the store holds %q", err, store.Read())
		}
	})
}
