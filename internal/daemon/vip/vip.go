// Package vip puts a virtual IP on an interface, tells the neighbours, and takes it off again.
package vip

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// Address is a virtual IP. It names its interface, so it outlives one that is deleted and made again.
type Address struct {
	Prefix    netip.Prefix
	Interface string
}

func (a Address) String() string { return a.Prefix.String() + " on " + a.Interface }

// Parse reads an address with its prefix length. A bare address is a network of its own.
func Parse(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	prefix, err := netip.ParsePrefix(text)
	if ip, bareErr := netip.ParseAddr(text); bareErr == nil && ip.Zone() == "" {
		prefix, err = ip.Prefix(ip.BitLen())
	}
	ip := prefix.Addr()
	switch {
	case err != nil || ip.Is4In6():
		return prefix, fmt.Errorf("%.60q is not an address; write it as 192.0.2.100/24 or 2001:db8::100/64", text)
	case !ip.IsGlobalUnicast():
		return prefix, fmt.Errorf("%s cannot move between hosts; use a free unicast address of the network", ip)
	case prefix.Bits() < ip.BitLen()-1 && prefix == prefix.Masked():
		return prefix, fmt.Errorf("%s names a whole network; use one free address in it", prefix)
	}
	return prefix, nil
}

// Locate binds a prefix to the named interface or, given no name, to the only one on its network.
func Locate(prefix netip.Prefix, name string) (Address, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return Address{}, err
	}
	var all, matches []string
	for _, candidate := range interfaces {
		all = append(all, candidate.Name)
		if candidate.Name == name || name == "" && onNetwork(candidate, prefix.Addr()) {
			matches = append(matches, candidate.Name)
		}
	}
	switch {
	case len(matches) == 1:
		return Address{prefix, matches[0]}, nil
	case name != "":
		return Address{}, fmt.Errorf("there is no interface %.20q; use one of %s", name, strings.Join(all, ", "))
	default:
		return Address{}, fmt.Errorf("%d interfaces are on the network of %s; name one of %s", len(matches), prefix.Addr(), strings.Join(all, ", "))
	}
}

func onNetwork(candidate net.Interface, ip netip.Addr) bool {
	addrs, _ := candidate.Addrs() // one that has just vanished is on no network
	for _, addr := range addrs {
		if network, ok := addr.(*net.IPNet); ok && network.Contains(ip.AsSlice()) {
			return true
		}
	}
	return false
}

// Set is the addresses that move together.
type Set []Address

// Usable reports any interface that is missing, down or without a carrier.
func (s Set) Usable() error { return s.each(Address.usable) }

// Remove takes the addresses off this host, if it has them.
func (s Set) Remove() error { return s.each(Address.remove) }

func (s Set) each(step func(Address) error) (failures error) {
	for _, a := range s {
		if err := step(a); err != nil {
			failures = errors.Join(failures, fmt.Errorf("virtual IP %s: %w", a, err))
		}
	}
	return failures
}
