package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"

	"github.com/doyen/doyen/internal/lab/release"
)

// runWithBothReleases repeats a command line in a build that has the previous release's engine too.
func runWithBothReleases(ctx context.Context, args []string, stdout, stderr io.Writer) (status int, err error) {
	// An interrupt reaches the child from the terminal. This process stays, to remove the build.
	interruptible, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "doyen-lab")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // the system clears its own temporary files
	binary, err := release.BuildLab(interruptible, dir)
	if err != nil {
		return 0, err
	}
	lab := exec.CommandContext(ctx, binary, args...)
	lab.Stdout, lab.Stderr = stdout, stderr
	err = lab.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}
