package measure

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/doyen/doyen/bench/internal/contender"
	"github.com/doyen/doyen/bench/internal/group"
	"github.com/doyen/doyen/bench/internal/results"
	"github.com/doyen/doyen/e2e/netns"
)

// shapeLasts is several times the slowest contender's failover.
const shapeLasts = 80 * contender.Beat

// shape changes a network. The leader's host is the first.
type shape func(lan *netns.LAN, hosts []*netns.Host) error

// chain leaves each host its two neighbours, with the leader at one end.
func chain(lan *netns.LAN, hosts []*netns.Host) (err error) {
	for i := range len(hosts) - 2 {
		err = errors.Join(err, lan.Split(hosts[i:i+1], hosts[i+2:]))
	}
	return err
}

func deaf(lan *netns.LAN, hosts []*netns.Host) error  { return lan.Cut(hosts[1:], hosts[:1]) }
func split(lan *netns.LAN, hosts []*netns.Host) error { return lan.Split(hosts[:2], hosts[2:]) }
func heal(lan *netns.LAN, _ []*netns.Host) error      { return lan.Heal() }

type step struct {
	shape   shape
	outcome *results.Outcome
}

func shapes(ctx context.Context, entrant group.Entrant) (row results.Shapes, err error) {
	for _, steps := range [][]step{
		{{chain, &row.Chain}},
		{{deaf, &row.Deaf}},
		{{split, &row.Split}, {heal, &row.Healed}},
	} {
		err := group.With(ctx, entrant, groupSize, func(g *group.Group, leader int) error {
			return reshape(ctx, g, leader, steps)
		})
		if err != nil {
			return row, err
		}
	}
	return row, nil
}

func reshape(ctx context.Context, g *group.Group, leader int, steps []step) error {
	hosts := slices.Concat(g.LAN.Hosts[leader:], g.LAN.Hosts[:leader])
	for _, step := range steps {
		began := time.Now()
		if err := step.shape(g.LAN, hosts); err != nil {
			return err
		}
		if err := group.Sleep(ctx, shapeLasts); err != nil {
			return err
		}
		history := g.Timeline()
		step.outcome.Promotions = len(history.Promotions(began))
		for _, node := range history.Leaders(time.Now()) {
			if node == leader {
				step.outcome.Incumbent = true
			} else {
				step.outcome.Others++
			}
		}
	}
	return nil
}
