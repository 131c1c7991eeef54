package watchdog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/doyen/doyen/internal/daemon/bounded"
)

// Init returns at once, except in a watchdog or its starter, where it does the job and exits. A program
// that calls [Start] must call Init first thing.
func Init() {
	switch {
	case len(os.Args) == 0:
	case os.Args[0] == starterName:
		syscall.Exit(becomeCommand())
	case os.Args[0] == processName:
		// There is nothing to flush, and the successor is waiting.
		syscall.Exit(serve())
	}
}

func serve() (status int) {
	for _, fd := range []int{ordersFD, outcomeFD, recordFD, lifelineFD} {
		syscall.CloseOnExec(fd)
	}
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // only for ps, which would show "exe"
	// A service manager may signal every process at once; stopping is the daemon's decision. These are
	// caught, not ignored, because the command would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)

	g := &guard{reports: json.NewEncoder(os.NewFile(outcomeFD, "outcome")), stopAt: never, killAt: never}
	err := g.serve(json.NewDecoder(os.NewFile(ordersFD, "orders")))
	if err == nil {
		_ = g.reports.Encode(g.outcome) // the daemon may be dead
		// Closing would not do, as a frozen starter has the connection open too.
		_ = syscall.Shutdown(lifelineFD, syscall.SHUT_WR)
		return 0
	}
	if g.reports.Encode(Outcome{Cause: failed, Problem: err.Error()}) != nil {
		_ = bounded.Do(time.Second, func() error {
			fmt.Fprintf(os.Stderr, "doyen: watchdog: %v\n", err)
			return nil
		})
	}
	return CodeFailed
}

const never = time.Duration(math.MaxInt64)

// guard is the watchdog's state. Its loop waits on no I/O: the addresses, whose system calls can block on
// a kernel lock, are left to another goroutine, and the command's exec to another process.
type guard struct {
	job     Job
	tree    *tree
	starter *starter // nil with no command
	alarm   *alarm
	reports *json.Encoder // never blocks: a daemon that reads no pulses sends no deadlines, and the job ends

	awaited  string        // what the start of the job waits for; empty once it runs
	pulses   int           // so far
	stopAt   time.Duration // the deadline; never before the first, and once the job has been stopped for good
	killAt   time.Duration // never until the job is ending
	killed   time.Time     // when killing began, on a clock that leaves out suspend
	outcome  Outcome       // its Cause is set once the job is ending
	announce chan struct{}
	held     chan struct{}
	started  <-chan error
	released chan error // nil while no address is held
	release  context.CancelFunc
}

func (g *guard) serve(in *json.Decoder) (err error) {
	var first order
	if err := in.Decode(&first); errors.Is(err, io.EOF) {
		g.outcome.Cause = Aborted
		return nil
	} else if err != nil {
		return err
	}
	g.job = first.job()
	if g.alarm, err = newAlarm(g.job.Grace / 2); err != nil {
		return err
	}
	if g.tree, err = newTree(); err != nil {
		return err
	}
	// This is the only fork, and nothing is held yet, so it is harmless if it hangs.
	if g.job.Path != "" {
		if g.starter, err = newStarter(g.tree); err != nil {
			return err
		}
	}
	orders := make(chan order)
	go func() {
		defer close(orders)
		for o := (order{}); in.Decode(&o) == nil; o = (order{}) {
			orders <- o
		}
	}()
	return g.run(orders)
}

func (g *guard) run(orders <-chan order) error {
	ctx, release := context.WithCancel(context.Background())
	defer release()
	g.release, g.awaited = release, "the lease has been too short to start the work"
	pulse := time.Tick(g.job.StallLimit / pulsesPerLimit)
	for !g.ending() || g.tree.alive || g.released != nil {
		select {
		case o, open := <-orders:
			if !open {
				orders = nil
				g.stop(Outcome{Cause: Aborted})
				break
			}
			if err := g.obey(ctx, o); err != nil {
				return err
			}
		case <-g.held:
			g.held = nil
			g.startCommand()
		case failure := <-g.started:
			g.noteStart(failure)
		case failure := <-g.released:
			g.released = nil
			if failure != nil {
				g.stop(Outcome{Cause: AddressFailed})
				g.outcome.Problem = failure.Error()
			}
		case <-g.tree.changed:
			g.reap()
		case <-pulse:
			g.pulse()
		case <-g.alarm.rings:
		}
		if err := g.enforce(); err != nil {
			return err
		}
	}
	return nil
}

func (g *guard) ending() bool { return g.outcome.Cause != 0 }

func (g *guard) obey(ctx context.Context, o order) error {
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
	case !g.ending() && o.Deadline > bootClock():
		return g.begin(ctx, o.Deadline)
	}
	return nil
}

// begin sets the alarm first, so that this process cannot be stopped for good with an address in place.
func (g *guard) begin(ctx context.Context, deadline time.Duration) error {
	if err := g.alarm.set(deadline); err != nil {
		return err
	}
	g.stopAt, g.awaited = deadline, "the kernel has not added the virtual IP"
	announce, held, released := make(chan struct{}, 1), make(chan struct{}), make(chan error, 1)
	g.announce, g.held, g.released = announce, held, released
	go func() { released <- g.job.Addresses.Hold(ctx, func() { close(held) }, announce) }()
	return nil
}

// startCommand follows the addresses, as the command may want to bind to them.
func (g *guard) startCommand() {
	if g.awaited = ""; g.starter != nil && !g.ending() && bootClock() < g.stopAt {
		g.started, g.awaited = g.starter.start(g.job), "the command has not started, as on a hung disk,"
	}
}

func (g *guard) noteStart(failure error) {
	g.started, g.awaited = nil, ""
	if failure != nil && !g.ending() {
		g.stop(Outcome{Cause: NotStarted, Code: StartCode(failure), Problem: failure.Error()})
	}
}

func (g *guard) reap() {
	ending, exited := g.tree.reap()
	if exited && g.started != nil {
		g.noteStart(<-g.started) // the starter is dead, so its answer is complete
	}
	if exited && !g.ending() {
		g.stop(ending)
	} else if exited && g.outcome.Cause == Drained {
		g.outcome.Code = ending.Code
	}
}

func (g *guard) pulse() {
	_ = g.reports.Encode(Outcome{}) // the daemon may be dead
	if g.pulses++; g.pulses >= pulsesPerLimit && g.awaited != "" && !g.ending() {
		g.stop(Outcome{Cause: Stalled, Problem: fmt.Sprintf("%s for %v", g.awaited, g.job.StallLimit)})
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
		if g.killed = cmp.Or(g.killed, time.Now()); time.Since(g.killed) > KillLimit {
			return fmt.Errorf("the work has outlasted SIGKILL by %v", KillLimit)
		}
		next = bootClock() + killRound
	}
	if next == never {
		return nil
	}
	return g.alarm.set(next)
}
