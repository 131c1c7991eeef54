package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/doyen/doyen"
)

func newKeygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen",
		Short:   "Print a new key for a group",
		Example: "  (umask 077; doyen keygen > doyen.key)",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), doyen.GenerateKey().Reveal())
			return failure(err)
		},
	}
}
