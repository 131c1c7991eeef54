package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/doyen/doyen/internal/daemon/report"
)

func newStandbyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "standby on|off",
		Short: "Take a node out of service for maintenance, or put it back",
		Long: `With on, the node hands over the lead and every seat, and takes none until off. It still relays and
votes. The command returns once the work has drained. With a --state-dir, standby outlasts a restart.

It needs the same rights as 'doyen resign'.`,
		Example:   "  sudo doyen standby on\n  sudo doyen standby off",
		ValidArgs: []string{"on", "off"},
	}
	flags := addClientFlags(cmd, "admin-token-file")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		word := strings.ToLower(strings.Join(args, " "))
		if word != "on" && word != "off" {
			return errors.New("write 'doyen standby on' or 'doyen standby off'; 'doyen members' shows who is on standby")
		}
		client, err := newClient(flags)
		if err != nil {
			return err
		}
		// The request itself has no time limit, as a drain may be long. So first see that a node answers at all.
		if _, _, err := client.Status(cmd.Context()); err != nil {
			return failure(err)
		}
		answer, err := client.SetStandby(cmd.Context(), word == "on")
		if err != nil {
			return failure(err)
		}
		outcome := "is on standby, and holds nothing"
		switch {
		case !answer.Standby && answer.Eligible:
			outcome = "is back in service"
		case !answer.Standby:
			outcome = "is off standby, but may not lead: " + answer.WhyNot
		case !answer.Saved:
			outcome += "; this will not outlast a restart, as the node has no --state-dir"
		}
		fmt.Fprintln(cmd.OutOrStdout(), report.Printable(answer.Node+" "+outcome))
		return nil
	}
	return cmd
}
