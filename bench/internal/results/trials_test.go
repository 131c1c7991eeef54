package results

import "testing"

func TestTrials(t *testing.T) {
	var twenty Trials
	for i := range 20 {
		twenty = append(twenty, float64(20-i))
	}
	for _, c := range []struct {
		trials      Trials
		median, p95 float64
	}{{Trials{7}, 7, 7}, {Trials{9, 1, 2}, 2, 9}, {twenty, 10.5, 19}} {
		if median, p95 := c.trials.Median(), c.trials.P95(); median != c.median || p95 != c.p95 {
			t.Errorf("%v: median %v and p95 %v, want %v and %v", c.trials, median, p95, c.median, c.p95)
		}
	}
}
