// Package duty ties a node to what its operator wants of it: a command and a virtual IP while it
// leads, a health check on whether it may, and a hook when the leader changes.
//
// Call [Init] first in main, [New] with the settings, [Duty.Permitted] and [Duty.Ready] just before the
// node starts, and then [Duty.Run].
package duty

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/bounded"
	"github.com/doyen/doyen/internal/daemon/hook"
	"github.com/doyen/doyen/internal/daemon/shell"
	"github.com/doyen/doyen/internal/daemon/vip"
	"github.com/doyen/doyen/internal/daemon/watchdog"
)

// Init returns at once, unless this process is a watchdog: then it does that job and exits.
func Init() { watchdog.Init() }

// CleanUp finishes the work of a daemon that has ended, going by the file that was its [Config.Record].
func CleanUp(record string) error { return watchdog.CleanUp(record) }

// Duty is one node's command, addresses, check and hook, any of which may be absent.
type Duty struct {
	config    Config
	path      string
	addresses vip.Set
	fitness   *fitness
	merged    chan struct{}
	failures  int // shifts in a row that could not do the work
}

// New checks the settings and changes nothing. Its error is a [*ConfigError] or an [*ExitError].
func New(config Config) (*Duty, error) {
	config, err := config.resolve()
	if err != nil {
		return nil, err
	}
	d := &Duty{config: config, merged: make(chan struct{}, 1)}
	if d.addresses, err = config.addresses(); err != nil {
		return nil, err
	}
	if d.path, err = config.commandPath(); err != nil {
		return nil, err
	}
	d.fitness = newFitness(config, d.addresses)
	return d, nil
}

// Permitted says, as a [*ConfigError], what privilege this process lacks to do the duty.
func (d *Duty) Permitted() error {
	if len(d.addresses) == 0 {
		return nil
	}
	if err := vip.Permitted(); err != nil {
		return &ConfigError{"vip", err.Error()}
	}
	return nil
}

// Plan is a duty's settings with the defaults filled in, and its addresses with their interfaces.
type Plan struct {
	Config
	Addresses vip.Set
}

// Plan says what the duty would do.
func (d *Duty) Plan() Plan { return Plan{d.config, d.addresses} }

// Ready runs every check once, and says whether the node may lead from the start. Asking first lets
// the best node win the first election, and keeps a sick one out of it.
func (d *Duty) Ready(ctx context.Context) bool { return d.fitness.probe(ctx) }

// Run serves the node until it is closed and the last hook has run. If the command ends by itself or
// cannot be run, Run closes the node, which hands over, and returns an [*ExitError].
func (d *Duty) Run(node *doyen.Node) error {
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer cancel()
	tasks.Go(func() { d.follow(node) })
	tasks.Go(func() { d.fitness.watch(ctx, node) })

	if d.path == "" && len(d.addresses) == 0 {
		for range node.Watch(ctx) {
		}
		return nil
	}
	// A crash may have left the address here while another node took over.
	err := bounded.Do(d.stallLimit(), d.addresses.Remove)
	if err == nil {
		err = node.Lead(ctx, func(ctx context.Context, term doyen.Term) error {
			err := d.lead(ctx, node, term)
			if err != nil {
				// Closing while the work is still on makes this one handover, with no new bid after it.
				tasks.Go(func() { _ = node.Close() }) // the owner's own Close reports the error
				<-ctx.Done()
			}
			return err
		})
	}
	_ = node.Close() // as above
	if errors.Is(err, doyen.ErrClosed) {
		return nil
	}
	return err
}

// follow passes the node's events on until it has closed. The last says that it follows nobody.
func (d *Duty) follow(node *doyen.Node) {
	hooks := hook.Start(d.runHook)
	defer hooks.Close()
	for event := range node.Watch(context.Background()) {
		hooks.Set(childState(event.State))
		if event.Kind == doyen.Merged {
			select {
			case d.merged <- struct{}{}:
			default:
			}
		}
	}
}

func (d *Duty) runHook(state shell.State) {
	if d.config.OnChange == "" {
		return
	}
	if err := shell.Run(context.Background(), d.config.OnChange, state.Environ(), d.config.HookTimeout, os.Stderr); err != nil {
		d.config.Log.Warn("the --on-change hook failed", "role", state.Role, "error", err)
	}
}

func childState(s doyen.State) shell.State {
	return shell.State{Node: s.Node, Role: string(s.Role), Leader: s.Leader, Meta: s.Meta, Term: s.Term, Token: s.Token}
}
