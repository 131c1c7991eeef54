// Package netnstest gives a test a [netns.LAN], or skips it where none can be built.
package netnstest

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/doyen/doyen/e2e/netns"
)

// New builds a LAN of n hosts that lasts until the test ends.
func New(t testing.TB, n int) *netns.LAN {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("network namespaces need root on Linux")
	}
	Need(t, netns.Programs...)
	lan, err := netns.New(n)
	if errors.Is(err, os.ErrPermission) {
		missing(t, err) // as in a container
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := lan.Close(); err != nil {
			t.Error(err)
		}
	})
	return lan
}

// Need skips the test unless the programs are installed. With CI=true it fails the test instead.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missing(t, err)
		}
	}
}

func missing(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(err)
	}
	t.Skip(err)
}
