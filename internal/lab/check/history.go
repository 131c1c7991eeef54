package check

import (
	"cmp"
	"strings"

	"github.com/doyen/doyen/internal/election"
	"github.com/doyen/doyen/internal/lab/sim"
)

// history is the truth about the world, as far back as any judgement looks.
type history struct {
	links      log[*sim.Network]
	linksDirty bool          // they have changed in this instant, and no snapshot has been taken yet
	lossy      log[bool]     // whether any link loses packets by chance; an entry only when that changes
	changes    log[struct{}] // one entry for each instant at which a link or a node changed
	fades      map[pair]*fade
}

// node is what the checker has seen of one node.
type node struct {
	state   log[sim.State]
	rank    log[rank]
	follows log[int] // whom it names as leader
	named   int      // the last entry of follows
	leads   bool
	reign   reign // the present or the latest

	startedAt sim.Time
	leaving   bool
	resigned  bool // since it last won or started
	agreedAt  sim.Time
}

type reign struct {
	from, until sim.Time
	drainAt     sim.Time // when its work was last asked to end
	heirNamed   bool     // in a resignation
}

type rank struct {
	eligible       bool
	tier, priority int
	id             string
}

func (r rank) beats(other rank) bool {
	return cmp.Or(cmp.Compare(r.tier, other.tier), cmp.Compare(r.priority, other.priority), strings.Compare(r.id, other.id)) > 0
}

func (c *Checker) rankOf(i int) rank { return c.nodes[i].rank.last().value }

func (c *Checker) running(i int) bool { return c.nodes[i].state.last().value == sim.Running }

func (c *Checker) noteChange() {
	if now := c.sim.Now(); len(c.changes) == 0 || c.changes.last().from != now {
		c.changes.set(now, struct{}{})
	}
	c.audit.stale, c.audit.blamed, c.audit.islands = true, false, nil
}

// linksChanged puts off the snapshot, as one fault often sets many links.
func (c *Checker) linksChanged() {
	c.noteChange()
	if !c.linksDirty {
		c.linksDirty = true
		c.sim.At(c.sim.Now(), c.catchUp)
	}
}

func (c *Checker) catchUp() {
	if c.linksDirty {
		c.recordLinks()
		c.islands() // so that the pace knows the depth of every shape that the network has had
	}
}

func (c *Checker) recordLinks() {
	c.noteChange()
	c.linksDirty = false
	network := c.sim.Snapshot()
	c.links.set(c.sim.Now(), network)
	lossy := false
	for link := range c.allLinks(network) {
		c.pace.noteLink(link)
		lossy = lossy || works(link) && link.Loss > 0
	}
	if len(c.lossy) == 0 || lossy != c.lossy.last().value {
		c.lossy.set(c.sim.Now(), lossy)
	}
}

func (c *Checker) nodeChanged(change sim.Change) {
	i, now := change.Node, c.sim.Now()
	n, settings := &c.nodes[i], c.sim.Settings(i)
	c.noteChange()
	switch change.Kind {
	case sim.Started:
		n.startedAt, n.leaving, n.resigned = now, false, false
		c.pace.noteNode(settings, c.sim.Drain(i))
	case sim.Crashed:
		c.depart(i, Crash)
	case sim.Stopped:
		c.depart(i, Stop)
	case sim.Leaving:
		n.leaving = true
	case sim.Resigned:
		n.resigned, n.reign.heirNamed = true, change.Peer != sim.Nobody
	}
	if state := c.sim.State(i); state != n.state.last().value {
		n.state.set(now, state)
	}
	eligible := !settings.Witness && !settings.Ineligible && !n.leaving
	if r := (rank{eligible, settings.Tier, settings.Priority, settings.ID}); r != c.rankOf(i) {
		n.rank.set(now, r)
	}
}

func (c *Checker) depart(i int, cause Cause) {
	if n := &c.nodes[i]; n.leads {
		c.tally.Excused[cause]++
		n.leads, n.reign.until = false, c.sim.Now()
	}
	c.name(i, sim.Nobody)
}

// ledSince reports whether node i has led at any time since t.
func (c *Checker) ledSince(i int, t sim.Time) bool {
	r := c.nodes[i].reign
	return r.until > 0 && r.until >= t
}

// lastFollowed is the leader that node i last named since it started, and when it began and ceased to.
func (c *Checker) lastFollowed(i int) (leader int, from, until sim.Time) {
	follows := c.nodes[i].follows
	leader, until = sim.Nobody, election.Never
	for k := len(follows) - 1; k >= 0 && follows[k].from >= c.nodes[i].startedAt; k-- {
		switch e := follows[k]; {
		case leader == sim.Nobody && e.value == sim.Nobody:
			until = e.from
		case leader == sim.Nobody || e.value == leader:
			leader, from = e.value, e.from
		default:
			return leader, from, until
		}
	}
	return leader, from, until
}
