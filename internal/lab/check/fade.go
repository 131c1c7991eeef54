package check

import "github.com/doyen/doyen/internal/lab/sim"

// Loss that comes in bursts is a string of outages. They follow no timetable, so the checker learns of
// them from the packets. Independent loss is never an outage, however unlucky.

// pair is a listener and a speaker.
type pair [2]int

// fade is a spell in which a listener has heard nothing, while packets were lost either way.
type fade struct {
	since    sim.Time // of the first loss, or zero between spells
	outageAt sim.Time // when a spell was last long enough to be an outage
}

func (c *Checker) onPacket(p sim.Packet) {
	switch {
	case p.Fate == sim.Delivered && len(c.fades) > 0:
		if f := c.fades[pair{p.To, p.From}]; f != nil {
			f.since = 0
		}
	case p.Fate == sim.Lost && c.sim.Link(p.From, p.To).Burst > 0:
		c.prolongFade(pair{p.To, p.From})
		c.prolongFade(pair{p.From, p.To})
	}
}

func (c *Checker) prolongFade(p pair) {
	f, now := c.fades[p], c.sim.Now()
	if f == nil {
		f = new(fade)
		c.fades[p] = f
	}
	if f.since == 0 {
		f.since = now
	}
	if now-f.since >= c.pace.outage() {
		f.outageAt = now
	}
}

func (c *Checker) fadedSince(a, b int, t sim.Time) bool {
	for _, p := range []pair{{a, b}, {b, a}} {
		if f := c.fades[p]; f != nil && f.outageAt > max(t, 0) {
			return true
		}
	}
	return false
}
