//go:build linux

package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/doyen/doyen"
)

// reload sends SIGHUP, and waits until the node has acted on it.
func (n *node) reload() {
	n.group.Helper()
	reloads := func() int { return strings.Count(n.log.String(), "reloaded") }
	before := reloads()
	n.signal(syscall.SIGHUP)
	n.group.await(n.name+" to reload", func() bool { return reloads() > before })
}

func TestKeysRotateWhileOneNodeIsOff(t *testing.T) {
	g := onLoopback(t, 4)
	oldKey, newKey := doyen.GenerateKey().Reveal(), doyen.GenerateKey().Reveal()
	for _, n := range g.nodes {
		n.start(peerFlag(g.nodes...), "--key-file", g.write(n.id+".key", oldKey))
	}
	late := g.without(g.settle(g.nodes...))[0]
	others := g.without(late)
	late.stop()
	g.steady(others, func() {
		for _, keys := range [][]string{{oldKey, newKey}, {newKey, oldKey}, {newKey}} {
			for _, n := range others {
				g.write(n.id+".key", keys...)
				n.reload()
				time.Sleep(beats(3))
			}
		}
		late.restart()
		late.awaitLog("key or the sender's is wrong")
		g.write(late.id+".key", newKey)
		late.reload()
		g.settle(g.nodes...)
	})
	for _, n := range g.nodes {
		_, status := n.get("/v1/status")
		if said := status + n.log.String(); strings.Contains(said, oldKey) || strings.Contains(said, newKey) {
			t.Errorf("%s has shown a key", n)
		}
	}
}
