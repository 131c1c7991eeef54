package vip

import (
	"errors"
	"net"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Permitted says why this process cannot hold a virtual IP, if it cannot.
func Permitted() error {
	const needed = 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_NET_RAW
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return err
	}
	if sets[0].Effective&needed != needed {
		return errors.New("moving an address needs the capabilities CAP_NET_ADMIN and CAP_NET_RAW; " +
			"run as root, or grant both (AmbientCapabilities= in systemd, --cap-add in Docker)")
	}
	return nil
}

func (a Address) usable() error {
	link, err := netlink.LinkByName(a.Interface)
	switch {
	case errors.As(err, new(netlink.LinkNotFoundError)):
		return errors.New("the interface is gone")
	case err != nil:
		return err
	case link.Attrs().RawFlags&unix.IFF_LOWER_UP == 0:
		return errors.New("the interface is down")
	}
	return nil
}

// add puts the address in place, or renews its lifetime.
func (a Address) add() error {
	link, err := netlink.LinkByName(a.Interface)
	if err != nil {
		return err
	}
	ip, seconds := a.Prefix.Addr(), int(lifetime.Seconds())
	addr := &netlink.Addr{
		IPNet:    &net.IPNet{IP: ip.AsSlice(), Mask: net.CIDRMask(a.Prefix.Bits(), ip.BitLen())},
		ValidLft: seconds, PreferedLft: seconds,
	}
	if ip.Is6() {
		// Duplicate detection would add a second to the outage, and fail while a deposed holder lingers.
		// A deprecated address is never picked as a source, so this host's own connections outlive a move.
		addr.Flags, addr.PreferedLft = unix.IFA_F_NODAD, 0
	}
	return netlink.AddrReplace(link, addr)
}

// remove deletes the address under any prefix length, as an earlier run may have used another.
func (a Address) remove() error {
	link, err := netlink.LinkByName(a.Interface)
	if errors.As(err, new(netlink.LinkNotFoundError)) {
		return nil
	} else if err != nil {
		return err
	}
	// An interrupted listing still holds what it saw, so its error waits until that is dealt with.
	addrs, listErr := netlink.AddrList(link, netlink.FAMILY_ALL)
	for _, addr := range addrs {
		if addr.IP.Equal(a.Prefix.Addr().AsSlice()) {
			if err := netlink.AddrDel(link, &netlink.Addr{IPNet: addr.IPNet}); !errors.Is(err, unix.EADDRNOTAVAIL) {
				return err
			}
		}
	}
	return listErr
}
