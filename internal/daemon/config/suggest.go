package config

import (
	"strings"

	"github.com/spf13/cobra"
)

// Suggest says what to write in place of an unknown setting.
func Suggest(unknown string) string {
	// Cobra offers its search for near misses only among commands.
	names := &cobra.Command{SuggestionsMinimumDistance: 2}
	for _, d := range new(Settings).definitions() {
		names.AddCommand(&cobra.Command{Use: d.name, Run: func(*cobra.Command, []string) {}})
	}
	if near := names.SuggestionsFor(unknown); len(near) > 0 {
		return "did you mean " + strings.Join(near, " or ") + "?"
	}
	return "'doyen run --help' lists the settings"
}
