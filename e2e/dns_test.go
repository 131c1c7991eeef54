//go:build linux

package e2e

import (
	"net"
	"net/netip"
	"sync"
	"syscall"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/doyen/doyen/e2e/netns"
	"github.com/doyen/doyen/e2e/netns/netnstest"
)

// names is a zone of IPv4 addresses.
type names struct {
	mu    sync.Mutex
	addrs map[string][]netip.Addr
}

// nameServer runs a DNS server on the client's host, and makes it the resolver of nodes started later.
func (g *group) nameServer() *names {
	netnstest.Need(g, "unshare", "mount")
	conf := g.write("resolv.conf", "nameserver "+g.client.IP.String())
	for _, n := range g.nodes {
		// The mount is private to the node's process.
		n.wrapper = []string{"unshare", "--mount", "sh", "-c", `mount --bind "$0" /etc/resolv.conf && GODEBUG=netdns=go exec "$@"`, conf}
	}
	zone := &names{addrs: map[string][]netip.Addr{}}
	g.answerUDP(g.client, netip.AddrPortFrom(g.client.IP, 53), zone.answer)
	return zone
}

// set points a name at some addresses. With none, the name does not exist.
func (z *names) set(name string, addrs ...netip.Addr) {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.addrs[name] = addrs
}

func (z *names) answer(query []byte) []byte {
	z.mu.Lock()
	defer z.mu.Unlock()
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 {
		return nil
	}
	question := m.Questions[0]
	addrs := z.addrs[question.Name.String()]
	m.Response, m.Authoritative, m.Additionals = true, true, nil
	if len(addrs) == 0 {
		m.RCode = dnsmessage.RCodeNameError
	}
	for _, addr := range addrs {
		if question.Type == dnsmessage.TypeA {
			m.Answers = append(m.Answers, dnsmessage.Resource{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
				Body:   &dnsmessage.AResource{A: addr.As4()},
			})
		}
	}
	reply, _ := m.Pack() // an empty reply fails the lookup, and so the test
	return reply
}

// answerUDP serves datagrams on a host until the test ends. The host need not have the address yet.
func (g *group) answerUDP(host *netns.Host, addr netip.AddrPort, answer func([]byte) []byte) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { g.must(syscall.SetsockoptInt(int(fd), syscall.SOL_IP, syscall.IP_FREEBIND, 1)) })
	}}
	var conn net.PacketConn
	g.must(host.Do(func() (err error) {
		conn, err = config.ListenPacket(g.Context(), "udp", addr.String())
		return err
	}))
	g.Cleanup(func() { g.must(conn.Close()) })
	go func() {
		for packet := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(answer(packet[:n]), from) // the asker tries again
		}
	}()
}
