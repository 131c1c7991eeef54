package measure

import (
	"context"

	"github.com/doyen/doyen/bench/internal/contender"
	"github.com/doyen/doyen/bench/internal/group"
	"github.com/doyen/doyen/bench/internal/results"
)

func (p Plan) pair(ctx context.Context, entrant group.Entrant) (row results.Pair, err error) {
	err = group.With(ctx, entrant, 2, func(g *group.Group, _ int) error {
		for trial := range p.Trials {
			took, err := replaceLeader(ctx, g, phase(trial, p.Trials), g.Freeze, firstClaim)
			if err != nil {
				return err
			}
			row.Frozen = append(row.Frozen, round(contender.InBeats(took)))
		}
		return nil
	})
	if err == nil {
		row.Loss, err = p.suddenLoss(ctx, entrant, 2)
	}
	return row, err
}
