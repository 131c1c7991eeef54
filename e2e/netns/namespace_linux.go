package netns

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

const ownNamespace = "/proc/thread-self/ns/net"

func newNamespace() (*Namespace, error) {
	n := &Namespace{}
	err := abroad(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("create a network namespace: %w", err)
		}
		// Duplicate address detection would leave link-local addresses unusable for the first second.
		if err := os.WriteFile("/proc/sys/net/ipv6/conf/default/accept_dad", []byte("0"), 0); err != nil {
			return err
		}
		n.file, err = os.Open(ownNamespace)
		return err
	})
	return n, err
}

// Do calls f inside the namespace. Sockets that f opens stay there; goroutines that it starts do not.
func (n *Namespace) Do(f func() error) error {
	return abroad(func() error {
		if err := unix.Setns(int(n.file.Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("enter a network namespace: %w", err)
		}
		return f()
	})
}

// abroad lends f a thread that it may move to another namespace, and then brings the thread home.
func abroad(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := unix.Open(ownNamespace, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(home) }()
	// Without the right to come home, the thread must not leave.
	if err := unix.Setns(home, unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("switch network namespaces: %w", err)
	}
	defer func() {
		if err := unix.Setns(home, unix.CLONE_NEWNET); err != nil {
			panic(fmt.Errorf("a thread is stranded in a test namespace: %w", err))
		}
	}()
	return f()
}
