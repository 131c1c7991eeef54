package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/doyen/doyen"
)

func newForceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "force-new-group --token-floor N [flags]",
		Short: "DANGEROUS: start or recover a majority group without all its voters",
		Long: `Prepare a stopped voter's --state-dir so that it votes without waiting for the other voters' state.
Run it once, on a majority of the new --voters: to start a group while some are absent, or to
recover one whose majority is gone for good.

Two nodes can then lead at once, and tokens can repeat, unless
  - every voter of the old group is stopped, and its last lease has run out, and
  - N is at least the highest token ever used (0 for a group that has never run).`,
		Example: "  doyen force-new-group --config /etc/doyen/doyen.toml --voters a --token-floor 5000",
	}
	flags := addNodeFlags(cmd)
	cmd.SetUsageFunc(usageWith(sameFlagsAsRun))
	floorText := cmd.Flags().String("token-floor", "", "the next token is above `N`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		floor, err := strconv.ParseUint(*floorText, 10, 64)
		if err != nil {
			return errors.New("--token-floor: give a whole number, at least the highest token ever used, or 0 for a group that has never run")
		}
		settings, err := flags.Load()
		if err != nil {
			return err
		}
		node, err := settings.Node()
		if err != nil {
			return err
		}
		if err := doyen.ForceNewGroup(node, floor); err != nil {
			return runError(settings.Explain(err), false)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s is now a voter of the new group %s, and the next token is above %d.\nDo the same on a majority of those voters, then start them with the same --voters.\n",
			node.ID, strings.Join(node.Voters, ","), floor)
		return nil
	}
	return cmd
}
