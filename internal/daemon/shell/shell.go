// Package shell runs the operator's shell lines, and builds the environment of every child process.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/doyen/doyen/internal/daemon/bounded"
)

const (
	// pipeDelay is how long output is awaited from processes that a finished line left in the background.
	pipeDelay = 100 * time.Millisecond
	// KillDelay is how long a killed line is awaited. One that is stuck on a hung disk may never end.
	KillDelay = time.Second
)

// Run runs one line and waits for it. If the timeout passes or ctx ends first, the line is killed
// with its process group. After a [bounded.ErrStuck], output may still be written to.
func Run(ctx context.Context, line string, env []string, timeout time.Duration, output io.Writer) error {
	return new(Series).Run(ctx, line, env, timeout, output)
}

// Series is for a line that is repeated, and that should not start while its last run is stuck.
type Series struct{ runs bounded.Series }

// Run is like the function [Run].
func (s *Series) Run(ctx context.Context, line string, env []string, timeout time.Duration, output io.Writer) error {
	return s.runs.Do(timeout+KillDelay, func() error { return run(ctx, line, env, timeout, output) })
}

func run(ctx context.Context, line string, env []string, timeout time.Duration, output io.Writer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("killed after %v", timeout))
	defer cancel()
	cmd := command(ctx, line)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = env, output, output, pipeDelay
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return err
	}
}
