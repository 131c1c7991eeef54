package measure

import (
	"context"
	"time"

	"github.com/doyen/doyen/bench/internal/group"
	"github.com/doyen/doyen/bench/internal/results"
	"github.com/doyen/doyen/bench/internal/timeline"
)

func (p Plan) crowd(ctx context.Context, entrant group.Entrant) (row results.Crowd, err error) {
	allAgree := func(history timeline.Timeline, failed time.Time) (time.Time, bool) {
		return history.Agreed(failed, p.Crowd-1)
	}
	row.Nodes = p.Crowd
	err = group.With(ctx, entrant, p.Crowd, func(g *group.Group, _ int) error {
		if row.Failover, err = failovers(ctx, g, p.Trials, allAgree); err != nil {
			return err
		}
		// Memory is read last, when the nodes have been through every failover.
		row.Idle, err = watchCost(ctx, g, p.period()/3)
		return err
	})
	return row, err
}
