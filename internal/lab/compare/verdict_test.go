package compare

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/doyen/doyen/internal/lab/stats"
)

func row(algorithm string, seconds, falseLeaders float64, replaced int) Row {
	return Row{
		Algorithm: algorithm, Trials: 3, Replaced: replaced,
		Failover:     stats.Summarise([]float64{seconds - 0.1, seconds, seconds + 0.1}[:replaced]),
		FalseLeaders: stats.Summarise([]float64{falseLeaders, falseLeaders, falseLeaders}),
	}
}

func TestVerdicts(t *testing.T) {
	size := func(nodes int, rows ...Row) Size { return Size{Nodes: nodes, Rows: rows} }
	for name, c := range map[string]struct {
		sizes []Size
		want  []string
	}{
		"a crossing": {
			[]Size{
				size(3, row("bully", 1, 0, 3), row("ring", 5, 0, 3)), size(5, row("bully", 4, 0, 3), row("ring", 5, 0, 3)),
				size(8, row("bully", 5, 0, 3), row("ring", 5.05, 0, 3)), size(25, row("bully", 9, 0, 3), row("ring", 6, 0, 3)),
			},
			[]string{
				"From 3 to 5 nodes: Bully wins on failover time.", "At 8 nodes: the data cannot tell Bully and Ring apart.",
				"At 25 nodes: Ring wins on failover time.", "Ring overtakes Bully between 5 and 25 nodes, at about 8.",
			},
		},
		"steadiness before speed": {
			[]Size{size(3, row("mesh", 5, 0, 3), row("ring", 1, 4, 3)), size(5, row("mesh", 5, 0, 3), row("ring", 1, 4, 3))},
			[]string{"From 3 to 5 nodes: Mesh wins by having fewer false leaders than Ring, not on time.", "The data show no crossing at these sizes."},
		},
		"a collapse": {
			[]Size{size(3, row("mesh", 1, 0, 3), row("ring", 5, 0, 3)), size(9, row("mesh", 1, 0, 2), row("ring", 5, 0, 3))},
			[]string{
				"At 3 nodes: Mesh wins on failover time.", "At 9 nodes: Ring wins, as no other replaces its leader in every trial.",
				"Ring overtakes Mesh between 3 and 9 nodes.",
			},
		},
		"one barely works": {
			[]Size{size(3, row("mesh", 9, 0, 1), row("ring", 0, 0, 0))},
			[]string{"At 3 nodes: Mesh alone ever replaces its leader, and not in every trial."},
		},
		"none works": {
			[]Size{size(3, row("mesh", 0, 0, 0), row("ring", 0, 0, 0))},
			[]string{"At 3 nodes: no algorithm replaces its leader."},
		},
	} {
		comparison := Comparison{Sizes: c.sizes}
		comparison.judge()
		if diff := cmp.Diff(c.want, comparison.Verdict); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
