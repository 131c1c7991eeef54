// Package health turns a probe that may flicker into a steady verdict.
package health

import (
	"context"
	"time"
)

// Check is a probe and the rules for believing it.
type Check struct {
	Probe    func(context.Context) error // nil is healthy
	Interval time.Duration               // from the end of one probe to the start of the next
	Rise     int                         // passes in a row that make an unhealthy node healthy
	Fall     int                         // failures in a row that make a healthy node unhealthy
}

// Watch probes until ctx ends, and reports each change of verdict: the failure that tipped it, or nil.
func (c Check) Watch(ctx context.Context, healthy bool, report func(error)) {
	for streak := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(c.Interval):
		}
		err := c.Probe(ctx)
		if ctx.Err() != nil {
			return // a probe that was cut short says nothing
		}
		if (err == nil) == healthy {
			streak = 0
			continue
		}
		needed := c.Rise
		if healthy {
			needed = c.Fall
		}
		if streak++; streak >= needed {
			healthy, streak = !healthy, 0
			report(err)
		}
	}
}
