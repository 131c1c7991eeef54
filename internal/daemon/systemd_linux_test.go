package daemon

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/doyen/doyen/internal/daemon/config"
)

// The node's log and events go to a pipe that nobody reads, and that must hold up nothing.
func TestSystemdHearsOfEachStage(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	manager, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close() //nolint:errcheck // only read
	t.Setenv("NOTIFY_SOCKET", socket)
	t.Setenv("WATCHDOG_USEC", "300000")
	t.Setenv("WATCHDOG_PID", "")
	expect := func(want string) {
		t.Helper()
		_ = manager.SetDeadline(time.Now().Add(time.Minute))
		for buffer := make([]byte, 256); ; {
			n, _, err := manager.ReadFrom(buffer)
			if err != nil {
				t.Fatalf("waiting for %s: %v", want, err)
			}
			if string(buffer[:n]) == want {
				return
			}
		}
	}

	cmd := &cobra.Command{}
	flags := config.AddFlags(cmd)
	if err := cmd.ParseFlags(strings.Fields("--insecure --listen 127.0.0.1:0 --http off --heartbeat 10ms --events -")); err != nil {
		t.Fatal(err)
	}
	settings, err := flags.Load()
	if err != nil {
		t.Fatal(err)
	}
	unread, blocked := io.Pipe()
	defer unread.Close() //nolint:errcheck // never fails
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- Run(ctx, Options{Settings: settings, Stdout: blocked, Stderr: blocked}) }()

	expect("READY=1")
	expect("STATUS=leading")
	expect("WATCHDOG=1")
	expect("WATCHDOG=1")
	stop()
	expect("STOPPING=1")
	if err := <-result; err != nil {
		t.Error(err)
	}
}
