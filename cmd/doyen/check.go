package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [flags] [-- COMMAND ARG...]",
		Short: "Validate a configuration, and run nothing",
		Long: `Validate what 'doyen run' would be given, and exit 0 or 2.

It opens no port, runs no command and writes nothing, so it is safe beside a running node.`,
		Example: "  doyen check --config /etc/doyen/doyen.toml",
	}
	flags := addNodeFlags(cmd)
	cmd.SetUsageFunc(usageWith(sameFlagsAsRun))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := flags.Load()
		if err != nil {
			return err
		}
		c, err := daemon.Check(settings)
		if err != nil {
			return err
		}
		for _, warning := range daemon.Warnings(settings, c) {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
		}
		out := cmd.OutOrStdout()
		fmt.Fprintf(out, "ok: node %s of group %s, on %s\n", c.ID, c.Group, c.Listen)
		fmt.Fprintf(out, "  %s in %s mode; heartbeat %s, patience %s\n", c.Algorithm, c.Mode, c.Heartbeat, c.Patience)
		fmt.Fprintf(out, "  tier %d, priority %d; peers %d, keys %d\n", c.Tier, settings.Priority, len(c.Peers), len(c.Keys))
		if c.Mode == doyen.Majority {
			fmt.Fprintf(out, "  voters %s; lease %s\n", strings.Join(c.Voters, ", "), c.Lease)
		}
		if len(settings.Command) > 0 {
			fmt.Fprintf(out, "  command %q\n", settings.Command)
		}
		return nil
	}
	return cmd
}
