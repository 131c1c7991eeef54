package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/doyen/doyen/internal/lab/release"
)

func needPreviousRelease(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a second program")
	}
	if _, err := release.Find(t.Context()); err != nil {
		t.Skip(err)
	}
}

func TestMixedReleases(t *testing.T) {
	needPreviousRelease(t)
	binary, err := release.BuildLab(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	passes := func(t *testing.T, args ...string) string {
		out, err := exec.CommandContext(t.Context(), binary, args...).CombinedOutput()
		if err != nil {
			t.Errorf("%q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	paths, err := filepath.Glob("../../scenarios/releases/*.toml")
	if err != nil || paths == nil {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, seed := range []string{"1", "2", "3"} {
				passes(t, "sim", path, "--seed", seed)
			}
		})
	}
	t.Run("soak", func(t *testing.T) {
		// An excuse that is common would hide whatever else those seeds break.
		if out := passes(t, strings.Fields("soak --mode mixed --seeds 1000 --shrink 0")...); regexp.MustCompile(`\d\d seeds are excused`).MatchString(out) {
			t.Errorf("1%% of the seeds or more are excused:\n%s", out)
		}
	})
}

func TestAMixedSeedReplaysFromTheOrdinaryProgram(t *testing.T) {
	needPreviousRelease(t)
	experiment(t, "soak --mode mixed --start 2 --trace", 0, "n1 started as the previous release\n", "n1 stopped\n", "n1 started\n")
}

func TestMixedReleasesNeedTheHistory(t *testing.T) {
	t.Chdir(t.TempDir())
	experiment(t, "soak --mode mixed", 2, "a clone of Doyen with its whole history")
}

func TestOnlyAHandoverKeepsThePromiseOfAnUpgrade(t *testing.T) {
	t.Chdir(t.TempDir())
	for steps, want := range map[string]string{
		`{ do = "upgrade", nodes = "n3" }`:                                "",
		`{ do = "crash", nodes = "n3" }`:                                  "n3 stopped leading, though nobody had asked",
		`{ do = "cut", nodes = "n3" }`:                                    "n2 took the lead while n3 had it",
		`{ do = "mute", nodes = "n3" }, { do = "upgrade", nodes = "n3" }`: "too late for a handover",
	} {
		putFile(t, "s.toml", `topology = "full:3"
			planned = true
			step = [{ at = "40 beats", do = "upgrade", nodes = "n1" }, { after = "40.3 beats" }, `+steps+`, { after = "40 beats" }]`)
		experiment(t, "sim s.toml", min(len(want), 1), want)
	}
}
