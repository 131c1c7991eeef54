//go:build !linux

package vip

import "errors"

var errNotLinux = errors.New("a virtual IP needs Linux; on this system, move the address from an --on-change hook")

// Permitted says why this process cannot hold a virtual IP.
func Permitted() error { return errNotLinux }

func (Address) usable() error   { return errNotLinux }
func (Address) add() error      { return errNotLinux }
func (Address) remove() error   { return errNotLinux }
func (Address) announce() error { return errNotLinux }
