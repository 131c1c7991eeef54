package scenario

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/doyen/doyen/internal/lab/release"
	"github.com/doyen/doyen/internal/lab/sim"
)

// The releases that a node can start as.
const (
	Current  = "current"
	Previous = "previous"
)

func (r *reader) release(key, name string) sim.Release {
	switch strings.ToLower(name) {
	case "", Current:
	case Previous:
		previous, err := release.Previous()
		if err != nil && r.err == nil {
			r.err = fmt.Errorf("%s: %w", r.locate(key), err)
		}
		return previous
	default:
		r.fail(key, "release: %.40q is unknown; use %s or %s", name, Current, Previous)
	}
	return sim.Release{}
}

// upgrade restarts nodes as a service manager does: it waits for the stop, however long the work drains.
func (d deed) upgrade() {
	for _, i := range d.nodes {
		d.Sim.SetRelease(i, d.release)
		awaited := d.Sim.State(i) != sim.Off
		d.Sim.Observe(sim.Observer{Change: func(c sim.Change) {
			if awaited && c.Node == i && (c.Kind == sim.Stopped || c.Kind == sim.Crashed) {
				awaited = false
				d.inBackground(cmp.Or(d.lasts, d.Beat), func() { d.Sim.Start(i) })
			}
		}})
		d.Sim.Stop(i)
	}
}
