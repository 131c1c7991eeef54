package sim

import (
	"iter"
	"slices"
	"time"
)

// Link is one direction between two nodes. A packet's fate is settled as it leaves.
type Link struct {
	Down   bool
	Delay  time.Duration
	Jitter time.Duration // up to this much more delay; it never reorders packets

	Loss float64 // share of packets lost, 0 to 1
	// Burst, if set, makes loss come in fades of this length, in which every packet is lost.
	Burst time.Duration

	Duplicate float64       // share of packets that arrive twice
	Reorder   float64       // share of packets that are held back
	Hold      time.Duration // the most by which a packet is held back, or its copy trails it
}

// LAN is a clean local link.
var LAN = Link{Delay: 500 * time.Microsecond, Jitter: 500 * time.Microsecond}

// override is a link that differs from the default.
type override struct {
	to  int
	cut bool
	Link
}

// find is the hot path of every packet, so it does without a comparison function.
func (n *node) find(to int) (int, bool) {
	low, high := 0, len(n.links)
	for low < high {
		if mid := (low + high) / 2; n.links[mid].to < to {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low, low < len(n.links) && n.links[low].to == to
}

func (s *Sim) override(from, to int) *override {
	n := &s.nodes[from]
	at, found := n.find(to)
	if !found {
		n.links = slices.Insert(n.links, at, override{to: to, Link: s.config.Link})
	}
	return &n.links[at]
}

// route returns a link as set, and whether a fault blocks it.
func (s *Sim) route(from, to *node) (link *Link, blocked bool) {
	link, blocked = &s.config.Link, from.mute || to.deaf || from.side != to.side
	if at, found := from.find(to.index); found {
		link, blocked = &from.links[at].Link, blocked || from.links[at].cut
	}
	return link, blocked
}

// Link is the link as packets find it: it is also Down if a cut, a split, or a deaf or mute end blocks it.
func (s *Sim) Link(from, to int) Link {
	link, blocked := s.route(&s.nodes[from], &s.nodes[to])
	effective := *link
	effective.Down = effective.Down || blocked
	return effective
}

// Sparse reports whether only the links that have been set exist.
func (s *Sim) Sparse() bool { return s.config.Link.Down }

// DefaultLink joins the pairs that have no link of their own.
func (s *Sim) DefaultLink() Link { return s.config.Link }

// OwnLinks lists, in order, the nodes to which a link from this one has been set or cut.
func (s *Sim) OwnLinks(from int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range s.nodes[from].links {
			if !yield(s.nodes[from].links[i].to) {
				return
			}
		}
	}
}

// SetLink replaces one direction of a link. Cuts and splits stay in force.
func (s *Sim) SetLink(from, to int, link Link) {
	s.EditLink(from, to, func(l *Link) { *l = link })
}

// EditLink changes one direction of a link.
func (s *Sim) EditLink(from, to int, edit func(*Link)) {
	edit(&s.override(from, to).Link)
	s.announce(Change{Kind: LinkSet, Node: from, Peer: to})
}

// EditLinks changes every link, the default one included.
func (s *Sim) EditLinks(edit func(*Link)) {
	edit(&s.config.Link)
	for i := range s.nodes {
		for j := range s.nodes[i].links {
			edit(&s.nodes[i].links[j].Link)
		}
	}
	s.announce(Change{Kind: LinksSet, Node: Nobody})
}

// SetCut blocks or unblocks one direction of a link, and keeps its qualities.
func (s *Sim) SetCut(from, to int, cut bool) {
	s.override(from, to).cut = cut
	s.announce(Change{Kind: LinkSet, Node: from, Peer: to})
}

// SetDeaf blocks or unblocks everything that is sent to node i.
func (s *Sim) SetDeaf(i int, deaf bool) {
	s.nodes[i].deaf = deaf
	s.announce(Change{Kind: LinksSet, Node: i})
}

// SetMute blocks or unblocks everything that node i sends.
func (s *Sim) SetMute(i int, mute bool) {
	s.nodes[i].mute = mute
	s.announce(Change{Kind: LinksSet, Node: i})
}

// Split blocks all links between groups, in place of any earlier split. Nodes that are not named form
// one more group.
func (s *Sim) Split(groups ...[]int) {
	for i := range s.nodes {
		s.nodes[i].side = 0
	}
	for side, group := range groups {
		for _, i := range group {
			s.nodes[i].side = side + 1
		}
	}
	s.announce(Change{Kind: LinksSet, Node: Nobody})
}

// Heal ends every split, cut, deafness and muteness.
func (s *Sim) Heal() {
	for i := range s.nodes {
		n := &s.nodes[i]
		n.side, n.deaf, n.mute = 0, false, false
		for j := range n.links {
			n.links[j].cut = false
		}
	}
	s.announce(Change{Kind: LinksSet, Node: Nobody})
}
