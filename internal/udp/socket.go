package udp

import (
	"errors"
	"net"
	"net/netip"
)

// bufferSize asks for room for a burst of packets. The system may grant less.
const bufferSize = 2 << 20

// Socket is a UDP socket. One goroutine may send while another receives.
type Socket struct {
	conn    *net.UDPConn
	local   netip.AddrPort
	sender  *sender
	sources spellings
}

// Listen opens a socket. With no host, or with [::], it serves both IPv4 and IPv6.
func Listen(address Address) (*Socket, error) {
	addr, err := net.ResolveUDPAddr("udp", address.String())
	if err != nil {
		return nil, err
	}
	network := "udp"
	if addr.IP.To4() != nil {
		network = "udp4"
	}
	conn, err := net.ListenUDP(network, addr)
	if err != nil {
		return nil, err
	}
	_, _ = conn.SetReadBuffer(bufferSize), conn.SetWriteBuffer(bufferSize) // the defaults work too
	local := conn.LocalAddr().(*net.UDPAddr).AddrPort()
	s := &Socket{conn: conn, local: netip.AddrPortFrom(local.Addr().Unmap(), local.Port()), sources: spellings{}}
	if s.sender, err = newSender(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s, nil
}

// Addr is the address that the socket is bound to.
func (s *Socket) Addr() string { return s.local.String() }

// Reaches reports whether the socket speaks ip's version of IP.
func (s *Socket) Reaches(ip netip.Addr) bool {
	return s.local.Addr() == netip.IPv6Unspecified() || s.local.Addr().Is4() == ip.Is4()
}

var errFamily = errors.New("the listen address is of the other IP version; listen on :PORT to use both")

// Send sends one datagram, or fails at once.
func (s *Socket) Send(addr string, packet []byte) error {
	to, err := netip.ParseAddrPort(addr)
	if err != nil {
		return err
	}
	return s.sendTo(to, packet)
}

func (s *Socket) sendTo(to netip.AddrPort, packet []byte) error {
	if !s.Reaches(to.Addr()) {
		return errFamily
	}
	return s.sender.send(to, packet)
}

// Receive waits for one datagram.
func (s *Socket) Receive(buffer []byte) (n int, from string, err error) {
	n, source, err := s.conn.ReadFromUDPAddrPort(buffer)
	if err != nil {
		return 0, "", err
	}
	return n, s.sources.of(source), nil
}

// Close ends Receive.
func (s *Socket) Close() error { return s.conn.Close() }

// TCPNetwork names the network on which a TCP listener serves the same versions of IP.
func (s *Socket) TCPNetwork() string {
	if s.local.Addr().Is4() {
		return "tcp4"
	}
	return "tcp"
}
