package soak

import (
	"testing"

	"github.com/doyen/doyen/internal/lab/check"
	"github.com/doyen/doyen/internal/lab/scenario"
)

func TestMajoritySoak(t *testing.T) {
	seeds := 400
	if testing.Short() {
		seeds = 30
	}
	summary, err := Soak{Start: 1, Seeds: seeds, Draw: DrawMajority}.Run(t.Context())
	if err != nil || summary.Tally.Elections < 2*seeds {
		t.Errorf("%d leases were won in %d seeds; %v", summary.Tally.Elections, seeds, err)
	}
	for _, f := range summary.Failures {
		t.Errorf("seed %d: %v", f.Seed, f.Violation)
	}
}

func TestSoakCatchesDisksThatDoNotSync(t *testing.T) {
	lying := func(seed uint64) *scenario.Scenario {
		s := DrawMajority(seed)
		s.Disk, s.Node = &scenario.Disk{SyncLag: "30 beats"}, nil
		return s
	}
	for start := uint64(1); start < 1000; start += 10 {
		summary, err := Soak{Start: start, Seeds: 10, Draw: lying}.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if summary.Failed[check.Exclusion] > 0 {
			return
		}
	}
	t.Error("no seed broke P6")
}
