// Package doyencron runs gocron's jobs on the leader alone. Copy it into your program.
//
// It is no gocron.Elector. That is asked only as a job starts, so after a handover the old leader's job would run
// on beside the new leader's.
package doyencron

import (
	"context"
	"errors"

	"github.com/go-co-op/gocron/v2"

	"github.com/doyen/doyen"
)

// Task is for a job that every node schedules. Each run does nothing except on the leader. A planned handover
// waits for the runs under way, and if the node loses the lead their contexts end.
func Task(node *doyen.Node, run func(ctx context.Context, term doyen.Term) error) gocron.Task {
	return gocron.NewTask(func(ctx context.Context) error {
		if err := node.IfLeader(ctx, run); !errors.Is(err, doyen.ErrNotLeader) {
			return err
		}
		return nil
	})
}
