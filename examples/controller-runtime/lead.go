// Package doyenmanager runs a controller-runtime manager on the leader alone. Copy it into your program.
//
// It is no resourcelock.Interface. client-go would go on leading until its own deadline had passed, long after
// Doyen had let another node begin.
package doyenmanager

import (
	"context"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/doyen/doyen"
)

// Lead runs a manager whenever the node leads, until ctx ends. A manager cannot start twice, so each term gets a
// new one, and setup adds the controllers to it. Its servers run only on the leader too, so serve health probes
// and webhooks apart from it.
func Lead(ctx context.Context, node *doyen.Node, config *rest.Config, options manager.Options, setup func(manager.Manager, doyen.Term) error) error {
	options.LeaderElection = false
	options.Controller.SkipNameValidation = new(true) // each term registers the same names
	// With a timeout Start could return, and the handover go ahead, while a reconciler still ran.
	options.GracefulShutdownTimeout = new(time.Duration(-1))
	return node.Lead(ctx, func(ctx context.Context, term doyen.Term) error {
		m, err := manager.New(config, options)
		if err != nil {
			return err
		}
		if err := setup(m, term); err != nil {
			return err
		}
		return m.Start(ctx)
	})
}
