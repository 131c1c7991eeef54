package measure

import (
	"context"
	"time"

	"github.com/doyen/doyen/bench/internal/contender"
	"github.com/doyen/doyen/bench/internal/group"
	"github.com/doyen/doyen/bench/internal/results"
)

func (p Plan) idle(ctx context.Context, entrant group.Entrant) (row results.Idle, err error) {
	err = group.With(ctx, entrant, groupSize, func(g *group.Group, _ int) error {
		row, err = watchCost(ctx, g, p.period())
		return err
	})
	return row, err
}

func watchCost(ctx context.Context, g *group.Group, period time.Duration) (results.Idle, error) {
	before, err := g.Usage()
	if err != nil {
		return results.Idle{}, err
	}
	began := time.Now()
	if err := group.Sleep(ctx, period); err != nil {
		return results.Idle{}, err
	}
	after, err := g.Usage()
	if err != nil {
		return results.Idle{}, err
	}
	return cost(before, after, time.Since(began)), nil
}

func cost(before, after []group.Usage, elapsed time.Duration) results.Idle {
	var total group.Usage
	for node, now := range after {
		total.Packets += now.Packets - before[node].Packets
		total.Bytes += now.Bytes - before[node].Bytes
		total.CPU += now.CPU - before[node].CPU
		total.Resident, total.Private = max(total.Resident, now.Resident), max(total.Private, now.Private)
	}
	nodes := float64(len(after))
	followerBeats := (nodes - 1) * contender.InBeats(elapsed)
	return results.Idle{
		Packets:    round(float64(total.Packets) / followerBeats),
		Bytes:      round(float64(total.Bytes) / followerBeats),
		CPU:        round(100 * total.CPU.Seconds() / elapsed.Seconds() / nodes),
		ResidentMB: megabytes(total.Resident),
		PrivateMB:  megabytes(total.Private),
	}
}
