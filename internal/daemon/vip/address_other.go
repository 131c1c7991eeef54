//go:build !linux

package vip

import (
	"errors"

	"github.com/doyen/doyen/internal/ifaddr"
)

var errNotLinux = errors.New("a virtual IP needs Linux; on this system, move the address from an --on-change hook")

// Permitted says why this process cannot hold a virtual IP.
func Permitted() error { return errNotLinux }

// Monitor returns a [Set.Usable] that is cheap to repeat.
func (s Set) Monitor() func() error { return s.Usable }

func (Address) free([]ifaddr.Addr) error   { return nil }
func (Address) linkUp() error              { return errNotLinux }
func (Address) add([]ifaddr.Addr) error    { return errNotLinux }
func (Address) remove([]ifaddr.Addr) error { return errNotLinux }
func (Address) announce() error            { return errNotLinux }
