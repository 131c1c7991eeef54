//go:build linux

package e2e

import (
	"fmt"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/doyen/doyen/e2e/netns"
	"github.com/doyen/doyen/e2e/netns/netnstest"
)

const keepalivedFile = `vrrp_instance web {
	interface %s
	virtual_router_id 51
	priority %d
	advert_int 1
	virtual_ipaddress {
		%s/24
	}
}`

// keepalived runs Debian's on the node's host, until stop is called.
func (n *node) keepalived(priority int) (stop func()) {
	g := n.group
	file := g.write(n.id+".conf", fmt.Sprintf(keepalivedFile, netns.Interface, priority, webIP))
	c := n.launch("keepalived", "--dont-fork", "--log-console", "--no-syslog", "--vrrp", "--use-file", file,
		"--pid", g.path(n.id+".pid"), "--vrrp_pid", g.path(n.id+".vrrp.pid"))
	g.await("keepalived on "+n.name, func() bool { return strings.Contains(c.output.String(), "Entering BACKUP") })
	return func() {
		g.must(c.Process.Signal(syscall.SIGTERM))
		c.status()
	}
}

func (n *node) has(ip netip.Addr) bool {
	return strings.Contains(n.show("-brief", "addr"), ip.String()+"/")
}

func TestMovingFromKeepalivedRecipe(t *testing.T) {
	g := onLAN(t, 2)
	netnstest.Need(t, "keepalived")
	master, backup := g.nodes[0], g.nodes[1]
	service := netip.AddrPortFrom(webIP, 7)
	for _, n := range g.nodes {
		g.answerUDP(n.host, service, func([]byte) []byte { return []byte(n.id) })
	}
	stopMaster, stopBackup := master.keepalived(200), backup.keepalived(100)
	g.await("a master", func() bool { return master.has(webIP) })
	file := g.write("doyen.toml", g.recipe("Moving from keepalived", "toml"))
	g.trustCache()

	// Each question is asked once, so any moment at which the address is not served loses one.
	conn, err := g.client.Dial(t.Context(), "udp", service.String())
	g.must(err)
	defer func() { g.must(conn.Close()) }()
	var asked, lost int
	var last [1]byte
	moved, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for ; t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
			select {
			case <-moved:
				return
			default:
			}
			_ = conn.SetDeadline(time.Now().Add(5 * time.Second)) // a failure fails the read
			_, _ = conn.Write(last[:])
			if _, err := conn.Read(last[:]); err != nil {
				lost++
			}
			asked++
		}
	}()
	stopBackup()
	backup.start("--config", file)
	g.await("Doyen to add the address", func() bool { return backup.has(webIP) })
	time.Sleep(beats(10))
	stopMaster()
	backup.signal(syscall.SIGHUP)
	master.start("--config", file)
	leader := g.settle(g.nodes...)
	close(moved)
	if <-done; lost > 0 || asked == 0 || string(last[:]) != backup.id || leader != backup || master.has(webIP) {
		t.Errorf("%d of %d questions were lost; the last went to %s, and %s leads", lost, asked, last, leader)
	}
	t.Logf("%d questions, %d lost", asked, lost)
	backup.stop()
	g.await("the former master to take over", func() bool { return master.has(webIP) })
}
