package vip

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"os"

	"github.com/mdlayher/arp"
	"github.com/mdlayher/ndp"
)

const ethernetAddrLen = 6

// announce points the neighbours' caches at this host.
func (a Address) announce() error {
	link, err := net.InterfaceByName(a.Interface)
	switch {
	case err != nil:
		return err
	case len(link.HardwareAddr) != ethernetAddrLen:
		return nil // loopback or a tunnel: nobody caches a hardware address for it
	case a.Prefix.Addr().Is4():
		return gratuitousARP(link, a.Prefix.Addr())
	default:
		return advertiseNeighbour(link, a.Prefix.Addr())
	}
}

// gratuitousARP sends the ARP Announcement of RFC 5227: a request for the sender's own address.
func gratuitousARP(link *net.Interface, ip netip.Addr) error {
	packet, err := arp.NewPacket(arp.OperationRequest, link.HardwareAddr, ip, make(net.HardwareAddr, ethernetAddrLen), ip)
	if err != nil {
		return err
	}
	client, err := arp.Dial(link)
	if err != nil {
		return err
	}
	err = client.WriteTo(packet, net.HardwareAddr{0xff, 0xff, 0xff, 0xff, 0xff, 0xff})
	// The kernel takes tens of milliseconds to close a packet socket, and the next address is waiting.
	go func() { _ = client.Close() }()
	return err
}

// advertiseNeighbour sends the unsolicited advertisement of RFC 4861, section 7.2.6.
func advertiseNeighbour(link *net.Interface, ip netip.Addr) error {
	// Hosts drop a default router that advertises itself as no router, and the address may be theirs.
	router, err := forwards(link)
	if err != nil {
		return err
	}
	conn, _, err := ndp.Listen(link, ndp.Addr(ip.String()))
	if err != nil {
		return err
	}
	advertisement := &ndp.NeighborAdvertisement{
		Router: router, Override: true, TargetAddress: ip,
		Options: []ndp.Option{&ndp.LinkLayerAddress{Direction: ndp.Target, Addr: link.HardwareAddr}},
	}
	return errors.Join(conn.WriteTo(advertisement, nil, netip.IPv6LinkLocalAllNodes()), conn.Close())
}

func forwards(link *net.Interface) (bool, error) {
	setting, err := os.ReadFile("/proc/sys/net/ipv6/conf/" + link.Name + "/forwarding")
	return !bytes.HasPrefix(setting, []byte("0")), err
}
