package mesh

import (
	"math"
	"testing"
)

func TestRoundsRuleOutChance(t *testing.T) {
	for percent := range 56 {
		loss := float64(percent) / 100
		rounds := roundsFor(loss)
		if odds := math.Pow(1-(1-loss)*(1-loss), float64(rounds)); odds > falseAlarmOdds || rounds >= maxRounds {
			t.Errorf("at %d%% loss, %d rounds all fail with odds %g", percent, rounds, odds)
		}
	}
	if odds := math.Pow(0.75, unconfirmedRounds); odds > 1.1*falseAlarmOdds {
		t.Errorf("at a sudden 50%% loss, the rounds all fail with odds %g", odds)
	}
	if rounds := roundsFor(1); rounds != maxRounds {
		t.Errorf("a dead link gets %d rounds, want the bound of %d", rounds, maxRounds)
	}
}
