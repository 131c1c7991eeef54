package doyenmanager

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/examples/internal/adaptertest"
)

// noCluster stands in for an API server, which a controller that watches nothing has no use for.
type noCluster struct{}

func (noCluster) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("the test has no cluster")
}

func manage(ctx context.Context, node *doyen.Node, work adaptertest.Work) error {
	options := manager.Options{Metrics: server.Options{BindAddress: "0"}}
	return Lead(ctx, node, &rest.Config{Transport: noCluster{}}, options, func(m manager.Manager, term doyen.Term) error {
		c, err := controller.New("work", m, controller.Options{
			Reconciler: reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
				work(term)
				return reconcile.Result{RequeueAfter: time.Second}, nil
			}),
		})
		if err != nil {
			return err
		}
		return c.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			queue.Add(reconcile.Request{})
			return nil
		}))
	})
}

func TestNoTwoReconcilersOverlapThroughHandoversAndSplits(t *testing.T) {
	log.SetLogger(logr.Discard())
	synctest.Test(t, func(t *testing.T) { adaptertest.Run(t, manage) })
}
