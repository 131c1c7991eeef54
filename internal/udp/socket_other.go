//go:build !linux

package udp

import (
	"net"
	"net/netip"
)

type sender struct{ conn *net.UDPConn }

func newSender(conn *net.UDPConn) (*sender, error) { return &sender{conn}, nil }

func (s *sender) send(to netip.AddrPort, packet []byte) error {
	_, err := s.conn.WriteToUDPAddrPort(packet, to)
	return err
}

// hearOnlyJoined has nothing to do: other systems deliver only what a socket has joined.
func hearOnlyJoined(*net.UDPConn) {}
