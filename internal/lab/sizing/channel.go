package sizing

import (
	"time"

	"github.com/doyen/doyen/internal/lab/sim"
)

// channel follows the use of the air.
type channel struct {
	busy         time.Duration
	waiting      [][]sim.Time // for each node, when each of its packets will have left
	longestQueue int
}

func watchChannel(world *sim.Sim) *channel {
	c := &channel{waiting: make([][]sim.Time, world.Len())}
	world.Observe(sim.Observer{Packet: func(p sim.Packet) {
		if p.Fate != sim.Sent {
			return
		}
		queue, airtime := c.waiting[p.From], world.Airtime(len(p.Bytes))
		for len(queue) > 0 && queue[0] <= p.SentAt {
			queue = queue[1:]
		}
		c.busy += airtime
		c.waiting[p.From] = append(queue, world.ChannelFreeAt()+airtime)
		c.longestQueue = max(c.longestQueue, len(queue)+1)
	}})
	return c
}
