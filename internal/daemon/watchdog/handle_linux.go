package watchdog

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Supported says why no watchdog can run here, if none can.
func Supported() error {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return errors.New("the watchdog finds processes in /proc, which is missing or of another PID namespace; mount it")
	}
	return nil
}

// Handle is the daemon's end of a watchdog. One goroutine owns it.
type Handle struct {
	pipe    *os.File
	done    chan struct{}
	outcome Outcome
	err     error
}

// Start launches a watchdog. The job begins with the first deadline that arrives in time.
func Start(job Job, env []string, stdio Stdio) (*Handle, error) {
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer closeFiles(theirOrders)
	outcome, theirOutcome, err := os.Pipe()
	if err != nil {
		closeFiles(orders)
		return nil, err
	}
	defer closeFiles(theirOutcome)

	mark := "WATCHED_BY_DOYEN=" + rand.Text()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", // this very binary, even if an upgrade has replaced its file
		Args: []string{processName},
		Env:  append(slices.Clip(env), mark),

		Stdin: stdio.In, Stdout: stdio.Out, Stderr: stdio.Err,
		ExtraFiles: []*os.File{theirOrders, theirOutcome},
		WaitDelay:  job.Grace,
		// No signal to the daemon's process group or from its terminal reaches another session.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		closeFiles(orders, outcome)
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	h := &Handle{pipe: orders, done: make(chan struct{})}
	go func() {
		defer close(h.done)
		defer closeFiles(orders, outcome)
		silent := json.NewDecoder(outcome).Decode(&h.outcome) != nil
		if err := cmd.Wait(); silent {
			h.outcome = Outcome{Cause: Died, Problem: fmt.Sprint(err)}
			h.err = killMarked(mark)
			// One that gave up by itself has said why on standard error, and another would fare no better.
			if cmd.ProcessState.Exited() {
				h.err = errors.Join(fmt.Errorf("the watchdog failed: %s", cmd.ProcessState), h.err)
			}
			if err := job.Addresses.Remove(); err != nil {
				h.outcome.Problem += "; " + err.Error()
			}
		}
	}()
	h.send(jobOrder(job))
	return h, nil
}

// Extend moves the deadline to the time left from now. It reads the clock before it calls left, so
// a pause at any point can only bring the deadline forward.
func (h *Handle) Extend(left func() time.Duration) {
	now := bootClock()
	h.send(order{Deadline: now + left()})
}

// Drain asks the command to end, and keeps the addresses until it has. Extend must go on meanwhile.
func (h *Handle) Drain() { h.send(order{Drain: true}) }

// Announce tells the neighbours again where the addresses are.
func (h *Handle) Announce() { h.send(order{Announce: true}) }

// Abort ends the job as if its deadline were now.
func (h *Handle) Abort() { closeFiles(h.pipe) }

// Done is closed when the job is over.
func (h *Handle) Done() <-chan struct{} { return h.done }

// Wait says how the job ended. After an error some of its processes may live on, so none should follow.
func (h *Handle) Wait() (Outcome, error) {
	<-h.done
	return h.outcome, h.err
}

// send gives up on a watchdog that is gone or has long stopped reading.
func (h *Handle) send(o order) {
	if h.pipe.SetWriteDeadline(time.Now().Add(killLimit)) != nil || json.NewEncoder(h.pipe).Encode(o) != nil {
		h.Abort()
	}
}

// closeFiles is for pipes, which lose nothing when a close fails or is repeated.
func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
