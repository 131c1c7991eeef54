package mesh

import (
	"encoding/binary"
	"time"

	"github.com/doyen/doyen/internal/codec"
	"github.com/doyen/doyen/internal/election"
)

// Every message starts with its sender's stance: its grip, hops, rank and the head of its claim.
const (
	kindHeartbeat election.Kind = iota // the rest of the claim
	kindReport                         // a summary of the sender's subtree
	kindProbe                          // "have you anything newer or better?"
	kindAnswer                         // "no"; also sent unasked on giving up
	kindDetach                         // "stop counting me"
	kindRival                          // another leader's head, on its way to ours
	kindMerged                         // a leader that has yielded, on its way to ours
	kindCount                          // the answer to a census, for a node that is no longer the parent
)

// flags qualify a message. Unknown ones are ignored.
type flags uint64

const (
	flagMajority  flags = 1 << iota
	flagEligible        // the sender may lead
	flagFed             // Heartbeat: the receiver is the sender's child
	flagCounted         // Heartbeat: the sender holds a report from the receiver
	flagAsking          // Probe: answer in any case, and send me your next beat
	flagQuiet           // Probe: my beat is late, but do not answer merely that you are waiting too
	flagHush            // Probe: leave the inquiry to me, as the network has no room for more
	flagWitness         // Probe: try the leader for me
	flagStranded        // Probe: nobody else has helped, so take me even if you are full
	flagKeep            // Detach: go on sending me beats for a while
	flagMulticast       // Report: the parent's multicast beats arrive
	flagStraggler       // Report: a neighbour of this subtree still waits for the old leader
)

// Bounds on fields, so that no sum of them overflows.
const (
	maxCounter  = 1 << 62
	maxDuration = 1 << 60
	maxSize     = 1 << 20
	maxExtra    = 32
	minBeat     = time.Millisecond
	maxBeat     = time.Hour
	maxLag      = 1000 * time.Hour
)

// message is a decoded message of any kind. A node reuses one, so a steady beat allocates nothing.
type message struct {
	from      string
	heard     election.Time
	multicast bool
	proved    bool // the sender has heard this node lately

	flags    flags
	majority bool
	grip     grip
	hops     int
	sender   rank  // zero unless it may lead
	claim    claim // only the head, except in a Heartbeat

	backlog time.Duration // Heartbeat: how long packets to the sender are waiting in queues
	summary summary       // Report; in a Count, only the census and tally
	answer  []byte        // Report: the lease's part
	other   head          // Rival, Merged
	held    time.Duration // Rival: how long the link to it has held
}

func (m *message) has(f flags) bool { return m.flags&f != 0 }

// writer appends fields.
type writer []byte

func (w *writer) uint(v uint64)            { *w = binary.AppendUvarint(*w, v) }
func (w *writer) int(v int)                { w.uint(uint64(v)) }
func (w *writer) duration(d time.Duration) { w.uint(uint64(d / time.Microsecond)) }
func (w *writer) text(s string)            { *w = codec.AppendBytes(*w, s) }
func (w *writer) bytes(b []byte)           { *w = codec.AppendBytes(*w, b) }

func (w *writer) bool(b bool) {
	if b {
		w.uint(1)
	} else {
		w.uint(0)
	}
}

// mark is one byte for the zero mark, as no beat has sequence number zero.
func (w *writer) mark(m mark) {
	if w.uint(m.seq); m.seq != 0 {
		*w = binary.BigEndian.AppendUint64(*w, uint64(m.boot))
	}
}

func (w *writer) rank(r rank) {
	if w.text(r.id); r.id != "" {
		w.int(r.tier)
		w.int(r.priority)
	}
}

func (w *writer) head(h *head) {
	w.mark(h.mark)
	w.rank(h.rank)
	w.uint(uint64(h.phase))
	w.uint(h.term)
	w.mark(h.succeeds)
	w.bool(h.holding)
	w.int(h.tally)
	w.duration(h.reign)
}

func (w *writer) claimBody(c *claim) {
	w.duration(c.beat)
	w.int(c.size)
	w.int(c.depth)
	w.duration(c.lag)
	w.uint(c.census)
	for _, id := range c.successors {
		w.text(id)
	}
	w.text(c.meta)
	w.uint(uint64(c.cause))
	w.text(c.heir)
	w.bytes(c.request)
	w.bytes(c.extra)
}

func (w *writer) summary(s *summary) {
	w.int(s.size)
	w.int(s.depth)
	w.duration(s.lag)
	w.bool(s.lossy)
	for _, r := range s.best {
		w.rank(r)
	}
	w.rank(s.challenger)
	w.uint(s.census)
	w.int(s.tally)
}

// reader takes fields. It fills in place, and keeps a string that has not changed.
type reader struct {
	codec.Reader
	net election.Network
}

func (r *reader) bool() bool { return r.Int(1) == 1 }

func (r *reader) duration(limit time.Duration) time.Duration {
	return time.Duration(r.Uvarint(uint64(limit/time.Microsecond))) * time.Microsecond
}

func (r *reader) id(id *string) {
	if b := r.Bytes(election.MaxID); string(b) != *id {
		*id = r.net.Intern(b)
	}
}

func (r *reader) mark() (m mark) {
	if m.seq = r.Uvarint(maxCounter); m.seq != 0 {
		m.boot = election.Boot(r.Uint64())
	}
	return m
}

func (r *reader) rank(into *rank) {
	into.tier, into.priority = 0, 0
	if r.id(&into.id); into.id != "" {
		into.tier, into.priority = r.Int(election.MaxTier), r.Int(election.MaxPriority)
	}
}

func (r *reader) head(h *head) {
	h.mark = r.mark()
	r.rank(&h.rank)
	h.phase = phase(r.Int(int(retired)))
	h.term = r.Uvarint(maxCounter)
	h.succeeds = r.mark()
	h.holding = r.bool()
	h.tally = r.Int(maxSize)
	h.reign = r.duration(maxDuration)
}

func (r *reader) claimBody(c *claim) {
	c.beat = r.duration(maxBeat)
	c.size, c.depth = r.Int(maxSize), r.Int(MaxPeers)
	c.lag = r.duration(maxLag)
	c.census = r.Uvarint(maxCounter)
	for i := range c.successors {
		r.id(&c.successors[i])
	}
	if meta := r.Bytes(election.MaxMeta); string(meta) != c.meta {
		c.meta = string(meta)
	}
	c.cause = cause(r.Int(255))
	r.id(&c.heir)
	c.request, c.extra = r.Bytes(election.MaxRequest), r.Bytes(maxExtra)
	if c.beat < minBeat || c.boot == 0 || c.id == "" {
		r.Fail()
	}
}

func (r *reader) summary(s *summary) {
	s.size, s.depth = r.Int(maxSize), r.Int(MaxPeers)
	s.lag = r.duration(maxLag)
	s.lossy = r.bool()
	for i := range s.best {
		r.rank(&s.best[i])
	}
	r.rank(&s.challenger)
	s.census = r.Uvarint(maxCounter)
	s.tally = r.Int(maxSize)
}

func (m *message) decode(from election.Message, net election.Network) error {
	r := reader{codec.NewReader(from.Body), net}
	m.from, m.heard, m.multicast = from.From, from.Heard, from.Multicast
	m.flags = flags(r.Uvarint(maxCounter))
	m.majority = m.has(flagMajority)
	m.grip, m.hops = grip(r.Int(int(fresh))), r.Int(MaxPeers)
	m.sender, m.backlog = rank{}, 0
	if m.has(flagEligible) {
		m.sender = rank{m.from, r.Int(election.MaxTier), r.Int(election.MaxPriority)}
	}
	r.head(&m.claim.head)
	switch from.Kind {
	case kindHeartbeat:
		r.claimBody(&m.claim)
		m.backlog = r.duration(maxLag)
	case kindReport:
		r.summary(&m.summary)
		m.summary.straggler = m.has(flagStraggler)
		m.answer = r.Bytes(election.MaxAnswer)
	case kindRival, kindMerged:
		r.head(&m.other)
		m.held = r.duration(maxDuration)
	case kindCount:
		m.summary = summary{census: r.Uvarint(maxCounter), tally: r.Int(maxSize)}
	}
	if m.multicast && from.Kind != kindHeartbeat {
		r.Fail()
	}
	return r.Err()
}

// compose starts a message with this node's stance on the claim whose head is h.
func (n *node) compose(f flags, h *head) *writer {
	if n.Lease != nil {
		f |= flagMajority
	}
	if n.canLead() {
		f |= flagEligible
	}
	w := (*writer)(&n.out)
	*w = (*w)[:0]
	w.uint(uint64(f))
	w.uint(uint64(n.grip()))
	w.int(n.hops())
	if n.canLead() {
		w.int(n.Tier)
		w.int(n.Priority)
	}
	w.head(h)
	return w
}

// send sends a message that is only a stance.
func (n *node) send(to string, kind election.Kind, f flags) {
	n.net.Send(to, kind, *n.compose(f, &n.claim.head))
}

// heartbeat encodes a claim. The result is valid until the next message is composed.
func (n *node) heartbeat(c *claim, f flags) []byte {
	w := n.compose(f, &c.head)
	w.claimBody(c)
	w.duration(n.backlog())
	return *w
}

// tellLeader sends news of another leader one hop up the tree.
func (n *node) tellLeader(kind election.Kind, other *head, held time.Duration) {
	w := n.compose(0, &n.claim.head)
	w.head(other)
	w.duration(held)
	n.net.Send(n.upstream.parent, kind, *w)
}
