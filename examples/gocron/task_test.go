package doyencron

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/examples/internal/adaptertest"
)

func schedule(ctx context.Context, node *doyen.Node, work adaptertest.Work) error {
	scheduler, err := gocron.NewScheduler(gocron.WithStopTimeout(time.Minute))
	if err != nil {
		return err
	}
	task := Task(node, func(_ context.Context, term doyen.Term) error { work(term); return nil })
	// Doyen keeps the runs of different nodes apart, and singleton mode those of one.
	if _, err := scheduler.NewJob(gocron.DurationJob(time.Second), task, gocron.WithSingletonMode(gocron.LimitModeReschedule)); err != nil {
		return err
	}
	scheduler.Start()
	<-ctx.Done()
	return scheduler.Shutdown()
}

func TestNoTwoJobsOverlapThroughHandoversAndSplits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { adaptertest.Run(t, schedule) })
}
