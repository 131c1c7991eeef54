package udp

import (
	"cmp"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// sender never waits. Linux charges a socket for packets that wait on a dead neighbour's ARP reply, and
// package net would sit out the full buffer, for seconds, with the whole node behind it.
type sender struct {
	raw   syscall.RawConn
	zones map[string]uint32 // interface indexes

	// The arguments and result of write live here, so that a send allocates nothing.
	write  func(fd uintptr)
	packet []byte
	to     unix.Sockaddr
	to4    unix.SockaddrInet4
	to6    unix.SockaddrInet6
	err    error
}

func newSender(conn *net.UDPConn) (*sender, error) {
	raw, err := conn.SyscallConn()
	s := &sender{raw: raw, zones: map[string]uint32{}}
	s.write = func(fd uintptr) { s.err = unix.Sendto(int(fd), s.packet, unix.MSG_DONTWAIT, s.to) }
	return s, err
}

func (s *sender) send(to netip.AddrPort, packet []byte) error {
	ip, port := to.Addr(), int(to.Port())
	if ip.Is4() {
		// A dual-stack socket takes an IPv4 address as it is.
		s.to4.Addr, s.to4.Port, s.to = ip.As4(), port, &s.to4
	} else {
		zone, err := s.zoneIndex(ip.Zone())
		if err != nil {
			return err
		}
		s.to6.Addr, s.to6.Port, s.to6.ZoneId, s.to = ip.As16(), port, zone, &s.to6
	}
	s.packet = packet
	closed := s.raw.Control(s.write)
	if s.err != nil {
		delete(s.zones, ip.Zone()) // an interface that was recreated has a new index
	}
	return cmp.Or(closed, s.err)
}

func (s *sender) zoneIndex(name string) (uint32, error) {
	if index, ok := s.zones[name]; ok || name == "" {
		return index, nil
	}
	link, err := net.InterfaceByName(name)
	if err != nil {
		return 0, err
	}
	s.zones[name] = uint32(link.Index)
	return uint32(link.Index), nil
}

// hearOnlyJoined stops Linux from delivering what other sockets have joined. Where that fails, the
// engine drops the extra packets.
func hearOnlyJoined(conn *net.UDPConn) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_MULTICAST_ALL, 0)
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_ALL, 0)
		})
	}
}
