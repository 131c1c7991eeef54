// Command doyen elects a leader among machines, and runs a command or holds an address on it.
//
// Start with `doyen demo`, then `doyen run --help`.
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/doyen/doyen/internal/daemon/config"
	"github.com/doyen/doyen/internal/daemon/duty"
)

func main() {
	duty.Init()
	root := newRootCommand()
	if err := root.Execute(); err != nil {
		if message := err.Error(); message != "" {
			fmt.Fprintln(os.Stderr, "doyen:", message)
		}
		os.Exit(exitStatus(err))
	}
}

func newRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "doyen",
		Short: "Leader election for networks that break",
		Long: `Doyen elects one leader among your machines, with no coordination service.

Watch it work:       doyen demo
Then, on each host:  doyen run --key-file doyen.key --peer HOST1:7420,HOST2:7420,HOST3:7420 -- ./my-job`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate(versionLine())
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(
		newDemoCommand(),
		newRunCommand(),
		newStatusCommand(),
		newResignCommand(),
		newKeygenCommand(),
		newCheckCommand(),
		newForceCommand(),
		newVersionCommand(),
	)
	return root
}

func explainFlagError(cmd *cobra.Command, err error) error {
	hint := fmt.Sprintf("see '%s --help'", cmd.CommandPath())
	if name, unknown := strings.CutPrefix(err.Error(), "unknown flag: --"); unknown && cmd.Flags().Lookup("peer") != nil {
		hint = config.Suggest(name)
	}
	err = fmt.Errorf("%w; %s", err, hint)
	// Parsing stopped short of the command, if there is one.
	if dash := slices.Index(os.Args, "--"); cmd.Name() == "run" && dash > 0 && dash < len(os.Args)-1 {
		return statusError{statusOwnFailure, err}
	}
	return err
}
