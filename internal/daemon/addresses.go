package daemon

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/config"
	"github.com/doyen/doyen/internal/daemon/vip"
)

// checkVIPsApart refuses a virtual IP that another setting gives to one host for good. The host that has
// it refuses anyway, but the others would take it from that host.
func checkVIPsApart(s *config.Settings, c doyen.Config) error {
	if isVIP(s, c.Listen) {
		return s.Blame("listen", fmt.Errorf("%s is a --vip, which only the leader has; listen on this host's own address", c.Listen))
	}
	if isVIP(s, s.HTTP) && unbindable(context.Background(), s.HTTP) != nil {
		return s.Blame("http", fmt.Errorf("%s is a --vip, which only the leader has; leave the host out, to serve on every address", s.HTTP))
	}
	for _, peer := range c.Peers {
		if id, addr, named := strings.Cut(peer, "@"); named && isVIP(s, addr) {
			return s.Blame("vip", fmt.Errorf("--peer lists %s as the own address of %q; use a free address", addr, id))
		}
	}
	return nil
}

func isVIP(s *config.Settings, hostPort string) bool {
	host, _, _ := net.SplitHostPort(strings.TrimSpace(hostPort))
	ip, err := netip.ParseAddr(host)
	return err == nil && slices.ContainsFunc(s.VIPs, func(text string) bool {
		prefix, err := vip.Parse(text)
		return err == nil && prefix.Addr() == ip.Unmap()
	})
}

// addressWarnings lists what the daemon would wait for, and a virtual IP that may be a peer's own.
func addressWarnings(s *config.Settings, c doyen.Config) (warnings []string) {
	if absent := absentNetwork(context.Background(), s, c, linkExists); absent != "" {
		warnings = append(warnings, absent)
	}
	for _, text := range s.VIPs {
		prefix, _ := vip.Parse(text) // both were checked with the duty
		address, _ := vip.Locate(prefix, s.VIPInterface)
		if err := (vip.Set{address}).Usable(); err != nil {
			warnings = append(warnings, fmt.Sprintf("--vip: this node cannot lead yet: %v", err))
		}
	}
	for _, peer := range c.Peers {
		if isVIP(s, peer) {
			warnings = append(warnings, fmt.Sprintf("--peer: %s is also a --vip; if a host has it as its own, the leader will take it away", peer))
		}
	}
	return warnings
}
