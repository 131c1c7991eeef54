package doyentest

import (
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/doyen/doyen"
)

// Broadcast is the address that reaches every node of a [Network]. Use it as [doyen.Config.Multicast].
const Broadcast = "*"

const (
	// latency makes a conversation take time, even on the fake clock of testing/synctest.
	latency = 200 * time.Microsecond
	backlog = 1024
)

// Network carries packets in memory, in order, over links that a test can cut, slow down or make lossy. The zero
// value is ready to use, with every link up, quick and without loss. It is safe for concurrent use.
type Network struct {
	mu     sync.Mutex
	ports  map[string]*port
	island map[string]int
	cut    map[[2]string]bool
	delay  time.Duration
	loss   float64
	random rand.PCG
}

// Transport attaches a node at addr, in place of any that was there.
func (n *Network) Transport(addr string) doyen.Transport {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ports == nil {
		n.ports = map[string]*port{}
	}
	p := &port{network: n, addr: addr, inbox: make(chan packet, backlog), closed: make(chan struct{})}
	n.ports[addr] = p
	return p
}

// Split divides the network into the given islands, and one more of all other addresses. It replaces any
// earlier split.
func (n *Network) Split(islands ...[]string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.island = map[string]int{}
	for i, island := range islands {
		for _, addr := range island {
			n.island[addr] = i + 1
		}
	}
}

// Cut drops the packets from one address to another. The other direction goes on working.
func (n *Network) Cut(from, to string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.cut == nil {
		n.cut = map[[2]string]bool{}
	}
	n.cut[[2]string{from, to}] = true
}

// SetLoss drops each packet from now on with the given chance, from 0 to 1.
func (n *Network) SetLoss(chance float64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.loss = chance
}

// SetDelay makes each packet from now on take so much longer, one way.
func (n *Network) SetDelay(delay time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.delay = delay
}

// Heal undoes every split and cut. Loss and delay stay.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.island, n.cut = nil, nil
}

func (n *Network) unplug(addr string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.ports, addr)
}

func (n *Network) carry(from, to *port, bytes []byte) {
	if to == nil || n.island[from.addr] != n.island[to.addr] || n.cut[[2]string{from.addr, to.addr}] {
		return
	}
	if rand.New(&n.random).Float64() < n.loss {
		return
	}
	select {
	case to.inbox <- packet{from.addr, slices.Clone(bytes), time.Now().Add(latency + n.delay)}:
	default:
	}
}

type packet struct {
	from    string
	bytes   []byte
	arrives time.Time
}

type port struct {
	network *Network
	addr    string
	inbox   chan packet
	closed  chan struct{}
	closing sync.Once
}

func (p *port) Send(addr string, bytes []byte) error {
	n := p.network
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.ports[p.addr] != p:
	case addr == Broadcast:
		for _, to := range n.ports {
			n.carry(p, to, bytes)
		}
	default:
		n.carry(p, n.ports[addr], bytes)
	}
	return nil
}

func (p *port) Receive(buffer []byte) (int, string, error) {
	select {
	case next := <-p.inbox:
		select {
		case <-time.After(time.Until(next.arrives)):
			return copy(buffer, next.bytes), next.from, nil
		case <-p.closed:
		}
	case <-p.closed:
	}
	return 0, "", net.ErrClosed
}

func (p *port) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return nil
}
