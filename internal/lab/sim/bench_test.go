package sim_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/doyen/doyen/internal/lab/sim"
)

// BenchmarkFiveNodes measures the simulator and the engine together, authentication included.
func BenchmarkFiveNodes(b *testing.B) {
	s := build(b, sim.Config{Seed: 1, Nodes: meshOf(5), Link: sim.LAN})
	for b.Loop() {
		s.RunFor(time.Hour)
	}
	b.ReportMetric(float64(s.Now())/float64(b.Elapsed()), "x-realtime")
	b.ReportMetric(float64(b.Elapsed())/float64(s.Sent().Packets), "ns/packet")
}

// BenchmarkFullMesh starts a group, lets it settle, and crashes the leader just after a heartbeat, which
// is the slowest moment.
func BenchmarkFullMesh(b *testing.B) {
	const settleBeats, steadyBeats = 40, 16
	for _, n := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				began := time.Now()
				s := build(b, sim.Config{Seed: 1, Nodes: meshOf(n), Link: sim.LAN})
				b.ReportMetric(beatsToAgree(b, s), "start-beats")
				s.RunFor(settleBeats * beat)
				var busiest, all int64
				for range steadyBeats {
					s.ResetCounts()
					s.RunFor(beat)
					all += s.Sent().Packets
					for i := range n {
						busiest = max(busiest, s.SentBy(i).Packets)
					}
				}
				b.ReportMetric(float64(busiest), "busiest-packets/beat")
				b.ReportMetric(float64(all)/steadyBeats/float64(n), "steady-packets/node/beat")

				crashAfterHeartbeat(s)
				s.ResetCounts()
				b.ReportMetric(beatsToAgree(b, s), "failover-beats")
				b.ReportMetric(float64(s.Sent().Packets)/float64(n), "failover-packets/node")
				b.ReportMetric(time.Since(began).Seconds(), "wall-s")
				b.ReportMetric(liveHeapMB(), "heap-MB")
				runtime.KeepAlive(s)
			}
		})
	}
}

func crashAfterHeartbeat(s *sim.Sim) {
	leader, most := s.Leader(), int64(0)
	// The leader's busiest instant in one beat is its heartbeat; the next is a beat later.
	var at sim.Time
	for range beat / time.Millisecond {
		s.ResetCounts()
		if s.RunFor(time.Millisecond); s.SentBy(leader).Packets > most {
			most, at = s.SentBy(leader).Packets, s.Now()
		}
	}
	s.RunFor(at + beat - s.Now())
	s.Crash(leader)
}

// beatsToAgree looks every hundredth of a beat. Looking after each event would cost more than the run.
func beatsToAgree(b *testing.B, s *sim.Sim) float64 {
	began := s.Now()
	for s.Leader() == sim.Nobody {
		if s.RunFor(beat / 100); s.Now()-began > 200*beat {
			b.Fatal("no agreement in 200 beats")
		}
	}
	return float64(s.Now()-began) / float64(beat)
}

func liveHeapMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}
