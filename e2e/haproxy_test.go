//go:build linux

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/doyen/doyen/e2e/netns/netnstest"
)

// haproxy puts a load balancer on the client's host, in front of each node's web server.
func (g *group) haproxy() {
	netnstest.Need(g, "haproxy")
	g.serveIDs()
	config := []string{
		"global", "  maxconn 256", "  nbthread 1",
		"defaults", "  mode http", "  timeout connect 1s", "  timeout client 30s", "  timeout server 30s",
		"listen app", "  bind :80", "  option httpchk GET /leader",
		fmt.Sprintf("  default-server check port %d inter %dms fall 1 rise 1 on-marked-down shutdown-sessions", httpPort, beat.Milliseconds()),
	}
	for _, n := range g.nodes {
		config = append(config, fmt.Sprintf("  server %s %s:80", n.id, n.ip))
	}
	var log textLog
	cmd := g.client.Command("haproxy", "-db", "-f", g.write("haproxy.cfg", config...))
	cmd.Stderr = &log
	exited := g.launch(cmd)
	g.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have failed to start
		if <-exited; g.Failed() {
			g.Log(log.String())
		}
	})
}

func TestHAProxyFollowsTheLeader(t *testing.T) {
	g := onLAN(t, 3)
	leader := g.start(majority)
	g.haproxy()
	// Requests go round robin, so a run of them shows that no other server is in the pool.
	servesAlone := func(n *node) {
		t.Helper()
		g.await("HAProxy to send everything to "+n.name, func() bool {
			for range 3 * len(g.nodes) {
				if _, id, _ := get(g.client.Dial, "http://"+g.client.IP.String(), time.Second); id != n.id {
					return false
				}
			}
			return true
		})
	}
	servesAlone(leader)
	for _, fault := range outages {
		old := leader
		fault.begin(old)
		servesAlone(g.agree(g.without(old)...))
		fault.end(old)
		leader = g.settle(g.nodes...)
		servesAlone(leader)
	}
}
