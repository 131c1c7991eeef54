package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/doyen/doyen/internal/lab/check"
	"github.com/doyen/doyen/internal/lab/release"
	"github.com/doyen/doyen/internal/lab/soak"
)

const maxSeeds = 1_000_000_000

type soakCommand struct {
	soak.Soak
	mode   string
	shrink int
	out    string
	print  bool
	trace  bool
}

func newSoakCommand() *cobra.Command {
	var c soakCommand
	cmd := &cobra.Command{
		Use:   "soak --seeds N [--start S]",
		Short: "Search random fault schedules for a broken promise",
		Long: `Each seed draws a group of 2 to 50 nodes, a topology, ranks and a mix of faults. After 500 beats the
faults freeze and the group must settle. A checker that knows the true links judges every change of
leader. A failure is shrunk to a small scenario file, and the exit status is 1.`,
		Example: "  doyen-lab soak --seeds 1000\n  doyen-lab soak --start 42 --seeds 1 --print > seed-42.toml",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	flags := cmd.Flags()
	flags.IntVar(&c.Seeds, "seeds", 1000, "how many seeds to try")
	flags.Uint64Var(&c.Start, "start", 1, "the first seed")
	flags.StringVar(&c.mode, "mode", "partition", "partition; majority for 2 to 9 nodes with leases, failing disks and changing voters; or mixed for both, beside the previous release")
	flags.BoolVar(&c.FailFast, "fail-fast", false, "stop at the first failure")
	flags.IntVar(&c.shrink, "shrink", 1, "how many failures of each promise to shrink to a scenario file")
	flags.StringVar(&c.out, "out", ".", "the folder for those files")
	flags.BoolVar(&c.print, "print", false, "print the scenario of the first seed, and run nothing")
	flags.BoolVar(&c.trace, "trace", false, "run only the first seed, and print all that happens")
	return cmd
}

func (c *soakCommand) run(cmd *cobra.Command) error {
	stdout := cmd.OutOrStdout()
	if strings.EqualFold(c.mode, "majority") {
		c.Draw = soak.DrawMajority
	}
	if strings.EqualFold(c.mode, "mixed") {
		if _, err := release.Previous(); err != nil {
			return err
		}
		c.Draw = soak.DrawMixed
	}
	switch {
	case c.Draw == nil && !strings.EqualFold(c.mode, "partition"):
		return fmt.Errorf("--mode: %q is unknown; use partition, majority or mixed", c.mode)
	case c.Seeds < 1 || c.Seeds > maxSeeds:
		return fmt.Errorf("--seeds: %d is out of range; use 1 to %d", c.Seeds, maxSeeds)
	case c.Start > math.MaxInt64-2*maxSeeds: // a scenario file's integers are signed
		return fmt.Errorf("--start: %d is out of range; use 0 to %d", c.Start, int64(math.MaxInt64-2*maxSeeds))
	case c.shrink < 0:
		return fmt.Errorf("--shrink: %d is out of range; use 0 or more", c.shrink)
	case c.print:
		text, err := c.Scenario(c.Start).Marshal()
		fmt.Fprintf(stdout, "%s", text)
		return err
	case c.trace:
		c.Seeds, c.shrink, c.Trace = 1, 0, stdout
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	c.Progress = cmd.ErrOrStderr()
	began := time.Now()
	summary, err := c.Run(ctx)
	printSoakSummary(stdout, summary, time.Since(began))
	failed := 0
	for _, promise := range slices.Sorted(maps.Keys(summary.Failed)) {
		failed += summary.Failed[promise]
		err = errors.Join(err, c.reportFailures(ctx, stdout, summary, promise))
	}
	if failed > 0 {
		err = errors.Join(err, fmt.Errorf("%d of %d seeds broke a promise", failed, summary.Seeds))
	}
	if err != nil {
		return failure{err}
	}
	fmt.Fprintln(stdout, "No promise was broken.")
	return nil
}

func printSoakSummary(w io.Writer, s soak.Summary, took time.Duration) {
	fmt.Fprintf(w, "%d seeds of %.1f nodes on average: %d beats and %d packets in %v\n",
		s.Seeds, float64(s.Nodes)/float64(max(s.Seeds, 1)), s.Beats, s.Packets, took.Round(time.Millisecond))
	if len(s.Inherited) > 0 {
		fmt.Fprintf(w, "%9d seeds are excused, as the previous release alone breaks the same promise: %v\n", len(s.Inherited), s.Inherited[:min(len(s.Inherited), 10)])
	}
	t, excused := s.Tally, 0
	for _, count := range t.Excused {
		excused += count
	}
	fmt.Fprintf(w, "%9d elections, %d of them beside a leader while a relay was being replaced\n", t.Elections, t.Rivals)
	fmt.Fprintf(w, "%9d merges, and %d merged events\n", t.Merges, t.MergedEvents)
	fmt.Fprintf(w, "%9d excused changes of leader:\n", excused)
	for cause := range check.Causes {
		fmt.Fprintf(w, "%13d %s\n", t.Excused[cause], cause)
	}
}

func (c *soakCommand) reportFailures(ctx context.Context, w io.Writer, summary soak.Summary, promise check.Promise) error {
	fmt.Fprintf(w, "\n%s: %d seeds failed\n", promise, summary.Failed[promise])
	failures := slices.DeleteFunc(slices.Clone(summary.Failures), func(f soak.Failure) bool { return f.Promise != promise })
	for k, f := range failures {
		fmt.Fprintf(w, "  seed %d, %d nodes: %s\n", f.Seed, f.Nodes, f.Violation)
		if k < c.shrink || k == 0 {
			fmt.Fprintf(w, "    replay: %s\n", c.replay(f.Seed))
		}
		if k < c.shrink {
			path, err := c.saveShrunk(ctx, f)
			if err != nil {
				return fmt.Errorf("saving the scenario: %w; name another folder with --out", err)
			}
			fmt.Fprintf(w, "    shrunk: doyen-lab sim %q --trace\n", path)
		}
	}
	return nil
}

func (c *soakCommand) replay(seed uint64) string {
	command := fmt.Sprintf("doyen-lab soak --seeds 1 --start %d", seed)
	if c.Draw != nil {
		command += " --mode " + c.mode
	}
	return command
}

// saveShrunk never replaces a file: an earlier one may have been edited.
func (c *soakCommand) saveShrunk(ctx context.Context, f soak.Failure) (string, error) {
	text, err := c.Shrink(ctx, f).Marshal()
	if err = errors.Join(err, os.MkdirAll(c.out, 0o777)); err != nil {
		return "", err
	}
	for copies, suffix := 1, ""; ; copies, suffix = copies+1, fmt.Sprintf("-%d", copies+1) {
		path := filepath.Join(c.out, fmt.Sprintf("soak-%d%s.toml", f.Seed, suffix))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			_, err = file.Write(text)
			return path, errors.Join(err, file.Close())
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		if old, _ := os.ReadFile(path); slices.Equal(old, text) {
			return path, nil
		}
	}
}
