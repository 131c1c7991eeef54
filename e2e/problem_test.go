//go:build linux

package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

func (n *node) problem() string {
	_, body := n.get("/v1/status")
	var status struct{ Problem string }
	n.group.must(json.Unmarshal([]byte(body), &status))
	return status.Problem
}

func TestFirewallInAPairIsNamedOnBothHosts(t *testing.T) {
	t.Parallel()
	for hook, says := range map[string][2]string{
		"input":  {"fell silent", "cannot hear this node"},
		"output": {"sends keep failing", "fell silent"},
	} {
		t.Run(hook, func(t *testing.T) {
			g := onLAN(t, 2)
			g.start()
			nft := func(script string) { g.must(g.nodes[0].host.Command("nft", script).Run()) }
			nft("table inet wall { chain udp_" + hook + " { type filter hook " + hook + " priority 0; meta l4proto udp reject; }; }")
			for i, n := range g.nodes {
				g.await(n.name+" to say: "+says[i], func() bool { return strings.Contains(n.problem(), says[i]) })
				t.Log(n.problem())
			}
			nft("delete table inet wall")
			for _, n := range g.nodes {
				g.await(n.name+" to have no problem", func() bool { return n.problem() == "" })
			}
		})
	}
}
