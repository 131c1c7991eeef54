//go:build !linux

package netns

import "errors"

var errNotLinux = errors.New("network namespaces need Linux")

func newNamespace() (*Namespace, error) { return nil, errNotLinux }

// Do calls f inside the namespace, which only Linux can.
func (n *Namespace) Do(func() error) error { return errNotLinux }
