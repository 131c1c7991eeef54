package duty

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/bounded"
	"github.com/doyen/doyen/internal/daemon/health"
	"github.com/doyen/doyen/internal/daemon/vip"
)

// A node that failed to do the work leaves the lead to others for benchBeats. That doubles with each failure
// in a row, as a preferred node would otherwise keep taking the lead from one that can work.
const (
	benchBeats   = 20
	maxDoublings = 5
)

// fitness lets a node lead only while none of its checks objects, and it is not benched.
type fitness struct {
	checks    []health.Check
	benchTime time.Duration
	log       *slog.Logger
	unusable  atomic.Pointer[error] // the latest word on the addresses, whose cause may change while they stay unusable

	mu     sync.Mutex
	faults []error // one for each check, and the last for the bench
}

func newFitness(c Config, addresses vip.Set) *fitness {
	f := &fitness{log: c.Log, benchTime: benchBeats * c.Heartbeat}
	if c.Check != "" {
		f.checks = append(f.checks, health.Check{
			Probe: health.Script(c.Check, c.CheckTimeout), Interval: c.CheckInterval, Rise: c.CheckRise, Fall: c.CheckFall,
		})
	}
	if len(addresses) > 0 {
		var queries bounded.Series
		usable := addresses.Monitor()
		// A dead link counts at once. A link that is back must hold for two beats, as it may be flapping.
		f.checks = append(f.checks, health.Check{
			Probe: func(context.Context) error {
				err := queries.Do(minStall, usable)
				f.unusable.Store(&err)
				return err
			},
			Interval: c.Heartbeat / 2, Rise: 5, Fall: 1,
		})
	}
	f.faults = make([]error, len(f.checks)+1)
	return f
}

// probe takes each check's first result as it is: there is no earlier verdict to defend.
func (f *fitness) probe(ctx context.Context) bool {
	for i, check := range f.checks {
		f.faults[i] = check.Probe(ctx)
	}
	return cmp.Or(f.faults...) == nil
}

// watch keeps the node's eligibility in step with the checks until ctx ends.
func (f *fitness) watch(ctx context.Context, node *doyen.Node) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	for i, check := range f.checks {
		fault := f.faults[i]
		if fault != nil {
			f.report(node, i, fault)
		}
		tasks.Go(func() { check.Watch(ctx, fault == nil, func(err error) { f.report(node, i, err) }) })
	}
}

func (f *fitness) report(node *doyen.Node, check int, verdict error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults[check] = verdict
	// The node refuses only once it is closed. It is told before the log is, which may block.
	if fault := cmp.Or(f.faults...); fault != nil {
		_ = node.SetEligible(false, fault.Error())
		f.log.Warn("this node may not lead", "reason", fault)
	} else {
		_ = node.SetEligible(true, "")
		f.log.Info("this node is healthy again, and may lead")
	}
}

// Problem says why the node could not now hold its virtual IPs, or why it is benched; or is empty.
func (d *Duty) Problem() string {
	f := d.fitness
	if err := f.unusable.Load(); err != nil && *err != nil {
		return (*err).Error()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if benched := f.faults[len(f.checks)]; benched != nil {
		return benched.Error()
	}
	return ""
}

// bench makes the node hand over, and keeps it from leading for a while. Earlier counts the failures
// just before this one.
func (f *fitness) bench(node *doyen.Node, cause error, earlier int) {
	f.report(node, len(f.checks), cause)
	time.AfterFunc(f.benchTime<<min(earlier, maxDoublings), func() { f.report(node, len(f.checks), nil) })
}
