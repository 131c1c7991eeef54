package timeline

import (
	"slices"
	"testing"
	"time"
)

func at(second int) time.Time { return time.Unix(int64(second), 0) }

// Node 0 leads from 0 to 6, node 1 from 4 to 7, and node 0 again from 8.
var overlapThenGap = Timeline{
	{At: at(0), Node: 0, Leading: true},
	{At: at(1), Node: 1},
	{At: at(3), Node: 0, Leading: true}, // says so again
	{At: at(4), Node: 1, Leading: true},
	{At: at(6), Node: 0},
	{At: at(7), Node: 1},
	{At: at(8), Node: 0, Leading: true},
}

func TestLeaders(t *testing.T) {
	for second, want := range map[int][]int{-1: nil, 0: {0}, 5: {0, 1}, 6: {1}, 7: nil, 99: {0}} {
		if got := overlapThenGap.Leaders(at(second)); !slices.Equal(got, want) {
			t.Errorf("at %d: leaders %v, want %v", second, got, want)
		}
	}
}

func TestARepeatedClaimIsNoPromotion(t *testing.T) {
	want := Timeline{overlapThenGap[3], overlapThenGap[6]}
	if got := overlapThenGap.Promotions(at(2)); !slices.Equal(got, want) {
		t.Errorf("promotions %v, want %v", got, want)
	}
}

func TestSoleLeaderCountsNeitherOverlapsNorGaps(t *testing.T) {
	for _, c := range []struct {
		from, to int
		want     float64
	}{{0, 10, 0.7}, {1, 3, 1}, {3, 5, 0.5}, {4, 6, 0}, {7, 9, 0.5}} {
		if got := overlapThenGap.SoleLeader(at(c.from), at(c.to)); got != c.want {
			t.Errorf("from %d to %d: %v, want %v", c.from, c.to, got, c.want)
		}
	}
}

func TestAgreedWaitsForTheLastNode(t *testing.T) {
	history := Timeline{
		{At: at(0), Node: 0, Follows: "old"},
		{At: at(0), Node: 1, Follows: "old"},
		{At: at(2), Node: 0},
		{At: at(2), Node: 1},
		{At: at(3), Node: 0, Follows: "a"},
		{At: at(4), Node: 0, Follows: "a"},
		{At: at(5), Node: 0, Follows: "b"},
		{At: at(6), Node: 1, Follows: "a"},
		{At: at(7), Node: 1, Follows: "b"},
	}
	if got, ok := history.Agreed(at(1), 2); !ok || !got.Equal(at(7)) {
		t.Errorf("agreed at %v (%v), want %v", got, ok, at(7))
	}
	if got, ok := history.Agreed(at(1), 3); ok {
		t.Errorf("agreed at %v, though one node never spoke", got)
	}
}

func TestAReignIsAloneAndLongEnough(t *testing.T) {
	for _, c := range []struct {
		now, lasts, want int
		ok               bool
	}{{10, 1, 3, true}, {10, 2, 8, true}, {10, 3, 0, false}, {11, 3, 8, true}} {
		got, ok := overlapThenGap.Reign(at(3), at(c.now), time.Duration(c.lasts)*time.Second)
		if ok != c.ok || ok && !got.Equal(at(c.want)) {
			t.Errorf("%+v: got %v (%v)", c, got, ok)
		}
	}
}
