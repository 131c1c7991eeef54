// Package shell runs the operator's shell lines, and builds the environment of every child process.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"
)

// pipeDelay is how long output is awaited from processes that a finished line left in the background.
const pipeDelay = 100 * time.Millisecond

// Run runs one line and waits for it. If the timeout passes or ctx ends first, the line is killed
// with its process group.
func Run(ctx context.Context, line string, env []string, timeout time.Duration, output io.Writer) error {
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
