package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/doyen/doyen/internal/daemon/config"
)

// usageWith replaces cobra's list of flags. A usage template would do, but linking text/template makes the
// linker keep every exported method in the program, and each daemon megabytes larger.
func usageWith(flags func() string) func(*cobra.Command) error {
	return func(cmd *cobra.Command) error {
		_, err := fmt.Fprintf(cmd.OutOrStderr(), "Usage:\n  %s\n\nExample:\n%s\n%s", cmd.UseLine(), cmd.Example, flags())
		return err
	}
}

func sameFlagsAsRun() string {
	return "\nIt takes the flags, variables and file of 'doyen run'; see 'doyen run --help'.\n"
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
