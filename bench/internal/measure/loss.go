package measure

import (
	"context"
	"time"

	"github.com/doyen/doyen/bench/internal/group"
	"github.com/doyen/doyen/bench/internal/results"
)

const lossPercent = 30

func (p Plan) loss(ctx context.Context, entrant group.Entrant) (results.Loss, error) {
	return p.suddenLoss(ctx, entrant, groupSize)
}

// suddenLoss strikes a group that has only known a clean network, so nobody has had time to adapt.
func (p Plan) suddenLoss(ctx context.Context, entrant group.Entrant, size int) (row results.Loss, err error) {
	err = group.With(ctx, entrant, size, func(g *group.Group, _ int) error {
		began := time.Now()
		if err := g.LAN.Lose(lossPercent); err != nil {
			return err
		}
		cost, err := watchCost(ctx, g, p.period())
		history := g.Timeline()
		row = results.Loss{
			Promotions: len(history.Promotions(began)),
			SoleLeader: round(100 * history.SoleLeader(began, time.Now())),
			Packets:    cost.Packets,
		}
		return err
	})
	return row, err
}
