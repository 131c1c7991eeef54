package doyen_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
)

func TestANodeLeadsOnlyWhileItStands(t *testing.T) {
	inBothModes(t, func(t *testing.T, base doyen.Config) {
		base.Ineligible = true
		c := doyentest.Start(t, doyentest.Configs(base, "a", "b", "c")...).Node("c")
		var log diary
		for range 2 {
			ctx, cancel := context.WithCancel(t.Context())
			err := c.Stand(ctx, func(_ context.Context, term doyen.Term) error {
				cancel()
				if time.Sleep(3 * lease); term.Held() {
					log.add("drained as leader")
				}
				return nil
			})
			if !errors.Is(err, context.Canceled) || c.State().Role == doyen.Leader {
				t.Fatalf("Stand returned %v on a node that is %+v", err, c.State())
			}
			if time.Sleep(40 * beat); c.State().Leader != "" {
				t.Fatalf("nobody stands, but %s leads", c.State().Leader)
			}
		}
		log.expect(t, "drained as leader", "drained as leader")
	})
}

func TestStandNeedsANodeThatStartedIneligible(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expectConfigError(t, trio(t, doyen.Config{}).Node("c").Stand(t.Context(), nil), "Ineligible", "set it")
	})
}

func TestUpperWorkSeesTheLowerLeaseEndInAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machine := &staller{}
		squad := loneVoter(t, machine, nil)
		site := startOn(t, doyen.Host{}, doyen.Config{ID: "a", Keys: testKeys, Group: "site", Ineligible: true, Share: squad})
		var cause error
		done := errors.New("once is enough")
		err := squad.Lead(t.Context(), func(ctx context.Context, _ doyen.Term) error {
			return site.Stand(ctx, func(ctx context.Context, _ doyen.Term) error {
				if machine.slept.Add(int64(2 * lease)); ctx.Err() != nil {
					cause = context.Cause(ctx)
				}
				return done
			})
		})
		if !errors.Is(err, done) || !errors.Is(cause, doyen.ErrLost) {
			t.Errorf("Lead returned %v, and the first look after the pause gave %v", err, cause)
		}
	})
}
