package watchdog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// Init returns at once, except in a watchdog, where it does the job and exits. A program that calls
// [Start] must call Init first thing.
func Init() {
	if len(os.Args) == 0 || os.Args[0] != processName {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintf(os.Stderr, "doyen: watchdog: %v\n", err)
		os.Exit(CodeFailed)
	}
	// There is nothing to flush, and the successor is waiting.
	syscall.Exit(0)
}

func serve() error {
	runtime.LockOSThread() // the command's parent-death signal is tied to the thread that starts it
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(outcomeFD)
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // only for ps, which would show "exe"
	// A service manager may signal every process at once; stopping is the daemon's decision. These are
	// caught, not ignored, because the command would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)

	in := json.NewDecoder(os.NewFile(ordersFD, "orders"))
	var first order
	if err := in.Decode(&first); errors.Is(err, io.EOF) {
		return nil // the daemon died first
	} else if err != nil {
		return err
	}
	g := &guard{job: first.job(), stopAt: never, killAt: never}
	var err error
	if g.alarm, err = newAlarm(g.job.Grace / 2); err != nil {
		return err
	}
	if g.tree, err = newTree(); err != nil {
		return err
	}
	orders := make(chan order)
	go func() {
		defer close(orders)
		for o := (order{}); in.Decode(&o) == nil; o = (order{}) {
			orders <- o
		}
	}()
	if err := g.run(orders); err != nil {
		return err
	}
	_ = json.NewEncoder(os.NewFile(outcomeFD, "outcome")).Encode(g.outcome) // the daemon may be dead
	return nil
}

const never = time.Duration(math.MaxInt64)

// guard is the watchdog's state. Its loop waits on no I/O: even the addresses, whose system calls can
// block on a kernel lock, are left to another goroutine.
type guard struct {
	job   Job
	tree  *tree
	alarm *alarm

	begun    bool
	stopAt   time.Duration // the deadline; never once the job has been stopped for good
	killAt   time.Duration // never until the job is ending
	rounds   int           // of killing
	outcome  Outcome       // its Cause is set once the job is ending
	announce chan struct{}
	held     chan struct{}
	released chan error // nil while no address is held
	release  context.CancelFunc
}

func (g *guard) run(orders <-chan order) error {
	ctx, release := context.WithCancel(context.Background())
	defer release()
	g.release = release
	for !g.ending() || g.tree.alive || g.released != nil {
		select {
		case o, open := <-orders:
			if !open {
				orders = nil
				g.stop(Outcome{Cause: Aborted})
				break
			}
			g.obey(ctx, o)
		case <-g.held:
			g.held = nil
			g.startCommand()
		case failure := <-g.released:
			g.released = nil
			if failure != nil {
				g.stop(Outcome{Cause: AddressFailed})
				g.outcome.Problem = failure.Error()
			}
		case <-g.tree.changed:
			if code, exited := g.tree.reap(); exited && !g.ending() {
				g.stop(Outcome{Cause: Exited, Code: code})
			}
		case <-g.alarm.rings:
		}
		if err := g.enforce(); err != nil {
			return err
		}
	}
	return nil
}

func (g *guard) ending() bool { return g.outcome.Cause != 0 }

func (g *guard) obey(ctx context.Context, o order) {
	switch {
	case o.Drain:
		g.end(Outcome{Cause: Drained}, bootClock()+g.job.StopTimeout)
	case o.Announce:
		select {
		case g.announce <- struct{}{}:
		default:
		}
	case g.stopAt != never:
		g.stopAt = o.Deadline
	case !g.begun && !g.ending() && o.Deadline > bootClock():
		g.begun, g.stopAt = true, o.Deadline
		g.announce, g.held, g.released = make(chan struct{}, 1), make(chan struct{}), make(chan error, 1)
		announce, held, released := g.announce, g.held, g.released
		go func() { released <- g.job.Addresses.Hold(ctx, func() { close(held) }, announce) }()
	}
}

// startCommand follows the addresses, as the command may want to bind to them.
func (g *guard) startCommand() {
	if g.job.Path == "" || g.ending() || bootClock() >= g.stopAt {
		return
	}
	if err := g.tree.start(g.job.Path, g.job.Args); err != nil {
		g.stop(Outcome{Cause: NotStarted, Code: StartCode(err), Problem: err.Error()})
	}
}

// end tells the command to end, and sets the latest time to kill it.
func (g *guard) end(outcome Outcome, killAt time.Duration) {
	g.killAt = min(g.killAt, killAt)
	if !g.ending() {
		g.outcome = outcome
		g.tree.terminate()
	}
}

// stop ends the job within one grace, even if it was draining. No later deadline revives it.
func (g *guard) stop(outcome Outcome) {
	g.release()
	if g.outcome.Cause == Drained && g.tree.alive {
		g.outcome = outcome
	}
	g.end(outcome, min(g.stopAt, bootClock())+g.job.Grace)
	g.stopAt = never
}

// enforce does what is due, and sets the alarm for what comes next.
func (g *guard) enforce() error {
	now := bootClock()
	if now >= g.stopAt {
		g.stop(Outcome{Cause: Lapsed})
	}
	if g.ending() && !g.tree.alive {
		g.release()
	}
	next := min(g.stopAt, g.killAt)
	if now >= g.killAt {
		if g.outcome.Cause == Drained && g.tree.alive {
			g.outcome.Cause = Overstayed
		}
		g.tree.kill()
		g.release()
		if g.rounds++; g.rounds > int(killLimit/killRound) {
			return errors.New("the work has outlasted SIGKILL")
		}
		next = bootClock() + killRound
	}
	if next == never {
		return nil
	}
	return g.alarm.set(next)
}
