package measure

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/doyen/doyen/bench/internal/contender"
	"github.com/doyen/doyen/bench/internal/group"
	"github.com/doyen/doyen/bench/internal/results"
)

const (
	lossBeforeFault = 20 * contender.Beat
	// A new leader has stayed when it has led alone for this long.
	stays = 10 * contender.Beat
	// A trial that has no such leader by then counts as this long.
	lossyLimit = 60 * contender.Beat
)

// lossyFailover has half the usual trials, as some contenders use up the limit in most.
func (p Plan) lossyFailover(ctx context.Context, entrant group.Entrant) (row results.LossyFailover, err error) {
	err = group.With(ctx, entrant, groupSize, func(g *group.Group, _ int) error {
		for range (p.Trials + 1) / 2 {
			if err := lossyTrial(ctx, g, &row); err != nil {
				return err
			}
		}
		return nil
	})
	return row, err
}

// lossyTrial heals the network at its end, since some contenders would never settle under loss.
func lossyTrial(ctx context.Context, g *group.Group, row *results.LossyFailover) error {
	began := time.Now()
	if err := g.LAN.Lose(lossPercent); err != nil {
		return err
	}
	// No packet marks the phase here: the first that gets through may be a repair.
	if err := group.Sleep(ctx, lossBeforeFault+rand.N(contender.Beat)); err != nil {
		return err
	}
	// Where the loss has left several leaders for good, one of them fails.
	var leaders []int
	err := g.Await(ctx, "a leader", func() bool {
		leaders = g.Timeline().Leaders(time.Now())
		return len(leaders) == 1 || len(leaders) > 1 && time.Since(began) > lossyLimit
	})
	if err != nil {
		return err
	}
	leader, failed := leaders[0], time.Now()
	if err := g.Freeze(leader); err != nil {
		return err
	}
	took := lossyLimit
	err = g.Await(ctx, "a leader that stays", func() bool {
		start, ok := g.Timeline().Without(leader).Reign(failed, time.Now(), stays)
		if ok {
			took = min(start.Sub(failed), lossyLimit)
		}
		return ok || time.Since(failed) > lossyLimit+stays
	})
	if err != nil {
		return err
	}
	history := g.Timeline()
	row.Frozen = append(row.Frozen, round(contender.InBeats(took)))
	row.Promotions += len(history.Promotions(began)) - min(1, len(history.Promotions(failed)))
	if err := errors.Join(g.LAN.Heal(), g.Restart(leader)); err != nil {
		return err
	}
	_, err = g.Settle(ctx)
	return err
}
