package soak_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/engine"
	"github.com/doyen/doyen/internal/lab/check"
	"github.com/doyen/doyen/internal/lab/scenario"
	"github.com/doyen/doyen/internal/lab/soak"
)

func TestNoSeedBreaksAPromise(t *testing.T) {
	search := soak.Soak{Start: 1, Seeds: 300}
	if testing.Short() {
		search.Seeds = 12
	}
	summary, err := search.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range summary.Failures {
		t.Errorf("%s\nreplay: go run ./cmd/doyen-lab soak --seeds 1 --start %d", f.Violation, f.Seed)
	}
	if summary.Seeds != search.Seeds || summary.Beats < 500*int64(search.Seeds) {
		t.Errorf("only %d seeds and %d beats ran", summary.Seeds, summary.Beats)
	}
	for cause := range check.Causes {
		if summary.Tally.Excused[cause] == 0 && !testing.Short() {
			t.Errorf("no seed had a leader change by %s", cause)
		}
	}
}

// Races that need so many faults at once that no short scenario holds them.
func TestRareRaces(t *testing.T) {
	for name, seed := range map[string]uint64{
		"the first successor hushes the relay that vouches for it": 15037,
		"a dead leader's follower passes on its merge key":         15447,
		"a dead rival's beats are still on their way":              12725,
		"a border node is deaf and mute by turns":                  24316,
		"one merge key is much older than the other":               23855,
		"a false sign of death comes during a fade":                28096,
		"sudden loss hides a member that the leader needs":         20787,
		"the best node still waits, two hops from the candidate":   35641,
		"a node that still waits stands between two candidates":    53883,
		"a stale report overtakes a new one in a small island":     76363,
		"a member turns to multicast as its reports are lost":      89759,
		"a new leader's only member is slow to be counted":         77548,
	} {
		if result := execute(t, soak.Draw(seed), scenario.Options{}); !result.OK() {
			t.Errorf("%s (seed %d): %v", name, seed, result.Violations)
		}
	}
}

// replay runs a scenario from the file that it would be saved as.
func replay(t *testing.T, s *scenario.Scenario, options scenario.Options) scenario.Result {
	t.Helper()
	text, err := s.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	if s, err = scenario.Parse("saved.toml", string(text)); err != nil {
		t.Fatal(err)
	}
	return execute(t, s, options)
}

func execute(t *testing.T, s *scenario.Scenario, options scenario.Options) scenario.Result {
	t.Helper()
	run, err := scenario.Prepare(s, options)
	if err != nil {
		t.Fatal(err)
	}
	return run.Execute()
}

func TestASeedReplaysFromItsFile(t *testing.T) {
	for seed := uint64(6); seed <= 13; seed++ {
		if diff := cmp.Diff(execute(t, soak.Draw(seed), scenario.Options{}), replay(t, soak.Draw(seed), scenario.Options{})); diff != "" {
			t.Errorf("seed %d:\n%s", seed, diff)
		}
	}
}

func TestAFailureShrinksToItsCause(t *testing.T) {
	broken := engine.Algorithms()[0]
	honest := broken.New
	broken.New = func(now election.Time, s election.Settings, net election.Network) election.Algorithm {
		s.Witness = false
		return honest(now, s, net)
	}
	search := soak.Soak{Start: 26, Seeds: 1000, FailFast: true, Algorithm: broken}
	summary, err := search.Run(t.Context())
	if err != nil || len(summary.Failures) == 0 {
		t.Fatalf("no failure: %v", err)
	}
	small := search.Shrink(t.Context(), summary.Failures[0])
	if len(small.Steps) > 1 || len(small.Nodes) > 2 {
		t.Errorf("%d steps and %d nodes are left", len(small.Steps), len(small.Nodes))
	}
	if got := replay(t, small, scenario.Options{Algorithm: broken}).Violations; len(got) == 0 || got[0].String() != small.About {
		t.Errorf("the file gives %v, but says %s", got, small.About)
	}
}

func TestAPanicIsAFailure(t *testing.T) {
	broken := engine.Algorithms()[0]
	broken.New = func(election.Time, election.Settings, election.Network) election.Algorithm { panic("oops") }
	summary, err := soak.Soak{Seeds: 2, Algorithm: broken}.Run(t.Context())
	if err != nil || summary.Failed[soak.Panicked] != 2 {
		t.Errorf("got %v, %v", summary.Failed, err)
	}
}
