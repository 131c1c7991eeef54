package report

import (
	"math"
	"slices"

	"github.com/doyen/doyen/bench/internal/results"
)

// verdicts are the rows of the table of targets. A target that was not measured has none.
type verdicts [][]string

func (v *verdicts) add(target string, met bool) {
	result := "**missed**"
	if met {
		result = "met"
	}
	*v = append(*v, []string{target, result})
}

func targets(r *results.Results) string {
	var v verdicts
	if doyen, ok := r.Failover["doyen"]; ok {
		v.add("Frozen leader: a median of 1.6 beats or less", doyen.Frozen.Median() <= 1.6)
		if keepalived, ok := r.Failover["keepalived"]; ok {
			v.add("Frozen leader: 1.5 times as fast as keepalived", keepalived.Frozen.Median() >= 1.5*doyen.Frozen.Median())
		}
		v.add("Killed leader: a median of 0.25 beat or less", doyen.Killed.Median() <= 0.25)
	}
	if pause, ok := r.Pause["doyen"]; ok {
		v.add("A pause of 0.8 beat is survived", pause >= 0.8)
	}
	if loss, ok := r.Loss["doyen"]; ok {
		v.add("No promotion at 30% loss", loss.Promotions == 0)
	}
	if idle, ok := r.Idle["doyen"]; ok {
		v.add("Idle: at most 1.5 packets for each beat and follower", idle.Packets <= 1.5)
	}
	if idle, ok := r.Idle["doyen-multicast"]; ok {
		v.add("Idle with `--multicast`: at most 0.6", idle.Packets <= 0.6)
	}
	if crowd, ok := r.Crowd["doyen"]; ok {
		v.add("Large group: every killed leader is replaced within 3 beats", slices.Max(crowd.Failover.Killed) <= 3)
		v.add("Large group: every stopped leader is replaced within 0.5 beat", slices.Max(crowd.Failover.Stopped) <= 0.5)
		v.add("Large group: at most 16 MB resident in each node", crowd.Idle.ResidentMB <= 16)
	}
	if floods, ok := r.Flood["doyen"]; ok {
		v.add("Junk: the leader stays", !slices.ContainsFunc(floods, func(f results.Flood) bool { return f.Changes > 0 }))
		v.add("Junk: memory moves by less than 1 MB", !slices.ContainsFunc(floods, func(f results.Flood) bool {
			return math.Abs(f.ResidentMB[2]-f.ResidentMB[0]) >= 1
		}))
	}
	return markdown([]string{"Target", "Result"}, v)
}
