package report

import (
	"fmt"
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
			return math.Abs(f.PrivateMB[2]-f.PrivateMB[0]) >= 1
		}))
	}
	if r.Simulator != nil {
		v.addSimulator(r.Simulator)
	}
	return markdown([]string{"Target", "Result"}, v)
}

func (v *verdicts) addSimulator(s *results.Simulator) {
	large := s.Meshes[len(s.Meshes)-2:]
	for _, m := range large {
		v.add(fmt.Sprintf("%d simulated nodes: failover within 3 beats and 6 packets a node", m.Nodes), m.Failover <= 3 && m.FailoverPackets <= 6)
		v.add(fmt.Sprintf("%d simulated nodes: none sends over 256 packets in a steady beat", m.Nodes), m.BusiestPackets <= 256)
	}
	growth := max(large[1].Seconds/large[0].Seconds, large[1].HeapMB/large[0].HeapMB)
	v.add("Ten times the nodes cost the simulator at most 20 times the time and memory", growth <= 20)
	v.add("Five simulated nodes: 1,000 times real time", s.Speed >= 1000)
}
