package scenario_test

import (
	"strings"
	"testing"

	"github.com/doyen/doyen/internal/lab/scenario"
	"github.com/doyen/doyen/internal/lab/sim"
)

func prepareText(t *testing.T, text string) *scenario.Run {
	t.Helper()
	s, err := scenario.Parse("test.toml", text)
	if err != nil {
		t.Fatal(err)
	}
	run, err := scenario.Prepare(s, scenario.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestKeysClonesAndAddresses(t *testing.T) {
	const (
		trio  = `topology = "full:3"` + "\n"
		clone = `topology = "full:4"` + "\n" + `node = [{ id = "n4", clone-of = "n3", start = "never" }]` + "\n"
	)
	for name, c := range map[string]struct{ text, want string }{
		"a rotation in three steps changes nothing": {trio + `step = [
			{ rest = true, do = "keys", nodes = "all", keys = [1, 2] },
			{ do = "keys", nodes = "n3", keys = [2, 1], expect = { steady = "20 beats", promotions = 1 } },
			{ do = "keys", nodes = "all", keys = [2], expect = { steady = "20 beats", promotions = 0 } }]`, ""},
		"a rotation in one step splits the group": {trio + `step = [{ rest = true, do = "keys", nodes = "n3", keys = [2] }]`, "P2"},
		"a clone stands aside":                    {clone + `step = [{ rest = true, do = "start", nodes = "n4" }, { after = "99 beats" }]`, ""},
		"a clone that does not is reported": {clone + `step = [
			{ do = "keys", nodes = "n4", keys = [2] }, { rest = true, do = "start", nodes = "n4" }]`, "P1, a clone leads"},
		"a clone that is cut off cannot know": {clone + `step = [
			{ do = "cut", nodes = "n4" }, { rest = true, do = "start", nodes = "n4" }]`, ""},
		"one node that moves is found": {trio + `step = [{ rest = true, do = "renumber", nodes = "n3" }, { after = "40 beats" }]`, ""},
		"if all move, none is":         {trio + `step = [{ rest = true, do = "renumber", nodes = "all" }, { after = "40 beats" }]`, "P1"},
	} {
		if got := prepareText(t, c.text).Execute().Failure(); !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnInterruptedLeaderReachesOnlySome(t *testing.T) {
	run := prepareText(t, `topology = "full:9"`+"\n"+`step = [{ rest = true, do = "interrupt", nodes = "n9" }, { after = "3 beats" }]`)
	var lastAt, crashedAt sim.Time
	burst := 0
	run.Sim.Observe(sim.Observer{
		Packet: func(p sim.Packet) {
			if p.Fate == sim.Sent && p.From == 8 {
				if p.SentAt != lastAt {
					lastAt, burst = p.SentAt, 0
				}
				burst++
			}
		},
		Change: func(c sim.Change) {
			if c.Kind == sim.Crashed {
				crashedAt = run.Sim.Now()
			}
		},
	})
	run.Execute()
	if crashedAt != lastAt || burst < 1 || burst >= 8 {
		t.Errorf("it sent %d packets at %v, and crashed at %v", burst, lastAt, crashedAt)
	}
}

func TestEachPacketCostsItsReceiverTime(t *testing.T) {
	run := prepareText(t, `topology = "full:2"`+"\n"+`cost = "20ms"`)
	run.Sim.Observe(sim.Observer{Packet: func(p sim.Packet) {
		if took := run.Sim.Now() - p.SentAt; p.Fate == sim.Delivered && took.Milliseconds() < 20 {
			t.Fatalf("a packet took %v", took)
		}
	}})
	if result := run.Execute(); len(result.Leaders) != 1 {
		t.Errorf("%q lead", result.Leaders)
	}
}
