package api

import (
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
)

// socketOwner asks the kernel which user holds the client's end of a connection. A client on another host
// has no socket here.
func socketOwner(client, server netip.AddrPort) (uid int, local bool) {
	from, to := net.TCPAddrFromAddrPort(client), net.TCPAddrFromAddrPort(server)
	socket, err := netlink.SocketGet(from, to)
	if err != nil {
		return 0, false
	}
	// The kernel matches by ports alone, and shows a socket that its process has closed as root's.
	same := socket.ID.Source.Equal(from.IP) && socket.ID.SourcePort == client.Port() &&
		socket.ID.Destination.Equal(to.IP) && socket.ID.DestinationPort == server.Port()
	return int(socket.UID), same && socket.INode != 0
}
