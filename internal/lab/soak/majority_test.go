package soak

import (
	"testing"

	"github.com/doyen/doyen/internal/lab/check"
	"github.com/doyen/doyen/internal/lab/scenario"
)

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
