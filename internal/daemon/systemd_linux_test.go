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

// underSystemd runs a daemon beside a stand-in for systemd. Expect waits for a message that has the text.
// The node's log and events go to a pipe that nobody reads, and that must hold up nothing.
func underSystemd(t *testing.T, args string) (expect func(text string), stop func()) {
	socket := filepath.Join(t.TempDir(), "s")
	manager, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = manager.Close() })
	t.Setenv("NOTIFY_SOCKET", socket)
	t.Setenv("WATCHDOG_USEC", "300000")
	t.Setenv("WATCHDOG_PID", "")
	expect = func(want string) {
		t.Helper()
		_ = manager.SetDeadline(time.Now().Add(time.Minute))
		for buffer := make([]byte, 256); ; {
			n, _, err := manager.ReadFrom(buffer)
			if err != nil {
				t.Fatalf("waiting for %s: %v", want, err)
			}
			if strings.Contains(string(buffer[:n]), want) {
				return
			}
		}
	}

	cmd := &cobra.Command{}
	flags := config.AddFlags(cmd)
	if err := cmd.ParseFlags(strings.Fields("--insecure --listen 127.0.0.1:0 --http off --heartbeat 10ms --events - " + args)); err != nil {
		t.Fatal(err)
	}
	settings, err := flags.Load()
	if err != nil {
		t.Fatal(err)
	}
	unread, blocked := io.Pipe()
	t.Cleanup(func() { _ = unread.Close() })
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- Run(ctx, Options{Settings: settings, Stdout: blocked, Stderr: blocked}) }()
	t.Cleanup(func() {
		stop()
		if err := <-result; err != nil {
			t.Error(err)
		}
	})
	return expect, stop
}

func TestSystemdHearsOfEachStage(t *testing.T) {
	expect, stop := underSystemd(t, "")
	expect("READY=1")
	expect("STATUS=leading")
	expect("WATCHDOG=1")
	expect("WATCHDOG=1")
	stop()
	expect("STOPPING=1")
}

func TestWaitForTheNetworkHoldsUpNoBoot(t *testing.T) {
	expect, _ := underSystemd(t, "--multicast no-such-link")
	expect("READY=1")
	expect("STATUS=--multicast: waiting")
	expect("WATCHDOG=1")
}
