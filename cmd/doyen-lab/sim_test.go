package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestSimReportsTheFinalState(t *testing.T) {
	type state struct {
		Nodes, Running, Islands, Leaders int
		Converged                        bool
	}
	t.Chdir(t.TempDir())
	putFile(t, "two.csv", "source;target\nw;x\ny;z\n")
	for flags, want := range map[string]state{
		"":                   {5, 4, 1, 1, true},
		"--algorithm Bully":  {5, 4, 1, 1, true},
		"--algorithm ring":   {5, 4, 1, 1, true},
		"--topology grid:16": {16, 15, 1, 1, true},
		"--topology full:1":  {1, 0, 0, 0, true},
		"--topology two.csv": {4, 3, 2, 2, true},
	} {
		var got state
		if err := json.Unmarshal([]byte(experiment(t, "sim --json "+flags, 0)), &got); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", flags, got, err, want)
		}
	}
}

func TestSimFollowsItsSeed(t *testing.T) {
	first := experiment(t, "sim --trace --seed 7", 0, "n5 -> n1 Heartbeat", "n5 crashed", "seed 7")
	if first != experiment(t, "sim --trace --seed 7", 0) || first == experiment(t, "sim --trace --seed 8", 0) {
		t.Error("the trace does not follow from the seed")
	}
	if out := experiment(t, "sim --trace=events", 0, "n4 is leader"); strings.Contains(out, "->") {
		t.Error("a trace of events has packets")
	}
}

func TestSimComparesAlgorithms(t *testing.T) {
	experiment(t, "sim ../../scenarios/tiers/cut-off-tier.toml", 0, "\nmesh ", "\nbully ", "\nring ")
}

func TestSimAndSoakExitByCause(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "wrong.toml", "title = \"\\u001b[2J\"\nstep = [{ expect = { leaders = 'n1' } }]")
	putFile(t, "bad.toml", "\nbeat = '1s'")
	if out := experiment(t, "sim wrong.toml", 1, "wrong.toml:2: expected n1 to lead"); strings.Contains(out, "\x1b") {
		t.Error("a title can steer the terminal")
	}
	experiment(t, "sim --algorithm bully --topology chain:5", 1, "P1 broken", "NOT converged")
	experiment(t, "soak --seeds 2", 0, "2 seeds", "elections", "No promise was broken.")
	for line, want := range map[string]string{
		"sim bad.toml":             `bad.toml:2: the key "beat" is unknown`,
		"sim missing.toml":         "missing.toml",
		"sim --algorithm raft":     `--algorithm: "raft" is unknown`,
		"sim --topology chain":     "--topology: ",
		"sim --trace-node x":       "--trace-node: ",
		"sim --trace=some":         "--trace: ",
		"soak --seeds 0":           "--seeds: 0 is out of range",
		"soak --seeds 1 --start=x": "--start",
	} {
		experiment(t, line, 2, want)
	}
}

func TestSoakPrintsAScenarioThatRuns(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "seed.toml", experiment(t, "soak --start 9 --print", 0))
	experiment(t, "sim seed.toml", 0, "Soak seed 9")
}
