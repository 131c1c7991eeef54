package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/doyen/doyen/internal/daemon"
	"github.com/doyen/doyen/internal/daemon/config"
	"github.com/doyen/doyen/internal/daemon/duty"
	"github.com/doyen/doyen/internal/web"
)

// gcPercent keeps 1 MB of garbage where Go's default keeps 4. The live heap is tiny, so collecting is cheap.
const gcPercent = 25

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [-- COMMAND ARG...]",
		Short: "Run one node, and a command while it leads",
		Long: `Run one node of a group. With a command, run that only while this node leads.

Each flag is also a key in the --config file and a variable: --key-file, key-file = "...",
DOYEN_KEY_FILE. Flags beat variables, which beat the file.

SIGTERM, SIGINT and SIGQUIT drain the command, hand over and exit 0.
SIGHUP reloads the keys, the peers and the priority.`,
		Example: `  doyen keygen > doyen.key      # once; copy it to every host
  doyen run --key-file doyen.key --peer 10.0.0.1:7420,10.0.0.2:7420,10.0.0.3:7420 -- ./my-job`,
	}
	flags := addNodeFlags(cmd)
	cmd.SetUsageFunc(usageWith(config.Help))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// Signals are caught first of all: each of them would otherwise end the process with no handover.
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT)
		defer stop()
		reloads := make(chan os.Signal, 1)
		signal.Notify(reloads, syscall.SIGHUP)
		// A closed log or events pipe is no reason to die. Ignoring the signal would pass on to the command.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(gcPercent)
		}

		settings, err := flags.Load()
		if err != nil {
			return runError(err, len(settings.Command) > 0)
		}
		return runError(daemon.Run(ctx, daemon.Options{
			Settings: settings, Reload: flags.Load, Reloads: reloads,
			Page: web.StatusPage(), Version: buildVersion(), Stdout: os.Stdout, Stderr: os.Stderr,
		}), len(settings.Command) > 0)
	}
	return cmd
}

// addNodeFlags gives cmd the flags of `doyen run`, and its command after --.
func addNodeFlags(cmd *cobra.Command) *config.Flags {
	flags := config.AddFlags(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch dash := cmd.ArgsLenAtDash(); {
		case len(args) > 0 && dash != 0:
			return fmt.Errorf("unexpected argument %.20q; put a command after --, separate peers with commas, and write a switch as --preempt or --preempt=false", args[0])
		case len(args) == 0 && dash == 0:
			return errors.New("there is no command after --; give one, or leave the -- out")
		}
		flags.Command = args
		return nil
	}
	return flags
}

func runError(err error, hasCommand bool) error {
	if exit, ok := errors.AsType[*duty.ExitError](err); ok {
		return statusError{exit.Code, err}
	}
	if err != nil && hasCommand {
		return statusError{statusOwnFailure, err}
	}
	if _, ok := errors.AsType[*config.Error](err); ok {
		return err
	}
	return failure(err)
}
