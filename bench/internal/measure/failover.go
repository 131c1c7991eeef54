package measure

import (
	"context"
	"slices"
	"time"

	"github.com/doyen/doyen/bench/internal/contender"
	"github.com/doyen/doyen/bench/internal/group"
	"github.com/doyen/doyen/bench/internal/results"
	"github.com/doyen/doyen/bench/internal/timeline"
)

// finishLine finds the instant at which a leader that failed at the given time had been replaced.
type finishLine func(history timeline.Timeline, failed time.Time) (at time.Time, ok bool)

// firstClaim is the one finish line that every contender can show: a VRRP backup does not name its master.
func firstClaim(history timeline.Timeline, failed time.Time) (time.Time, bool) {
	if promotions := history.Promotions(failed); len(promotions) > 0 {
		return promotions[0].At, true
	}
	return time.Time{}, false
}

func (p Plan) failover(ctx context.Context, entrant group.Entrant) (row results.Failover, err error) {
	err = group.With(ctx, entrant, groupSize, func(g *group.Group, _ int) error {
		row, err = failovers(ctx, g, p.Trials, firstClaim)
		return err
	})
	return row, err
}

func failovers(ctx context.Context, g *group.Group, trials int, finish finishLine) (row results.Failover, err error) {
	faults := []struct {
		strike func(node int) error
		times  *results.Trials
	}{{g.Freeze, &row.Frozen}, {g.Kill, &row.Killed}, {g.Stop, &row.Stopped}}

	for trial := range trials {
		for _, fault := range faults {
			took, err := replaceLeader(ctx, g, phase(trial, trials), fault.strike, finish)
			if err != nil {
				return row, err
			}
			*fault.times = append(*fault.times, round(contender.InBeats(took)))
		}
	}
	return row, nil
}

// replaceLeader times one failover, and leaves the group whole and settled again.
func replaceLeader(ctx context.Context, g *group.Group, phase float64, strike func(int) error, finish finishLine) (time.Duration, error) {
	leader, failed, err := strikeLeader(ctx, g, phase, strike)
	if err != nil {
		return 0, err
	}
	var replaced time.Time
	err = g.Await(ctx, "a new leader", func() (ok bool) {
		// What the old leader says as it leaves is not the group's word.
		replaced, ok = finish(g.Timeline().Without(leader), failed)
		return ok
	})
	if err != nil {
		return 0, err
	}
	if err := g.Restart(leader); err != nil {
		return 0, err
	}
	_, err = g.Settle(ctx)
	return replaced.Sub(failed), err
}

// strikeLeader applies a fault to a node that leads alone at that very instant.
func strikeLeader(ctx context.Context, g *group.Group, phase float64, strike func(int) error) (leader int, at time.Time, err error) {
	for at.IsZero() && err == nil {
		if leader, err = g.Settle(ctx); err != nil {
			break
		}
		err = g.AtPhase(ctx, leader, phase, func() error {
			if !slices.Equal(g.Timeline().Leaders(time.Now()), []int{leader}) {
				return nil
			}
			at = time.Now()
			return strike(leader)
		})
	}
	return leader, at, err
}
