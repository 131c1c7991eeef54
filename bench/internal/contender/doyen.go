package contender

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/e2e/netns"
)

// Where Doyen's nodes meet, by default.
const (
	DoyenPort  = 7420
	DoyenGroup = "default"
)

// Doyen is the daemon of this tree.
var Doyen = &Program{
	Name: "doyen", module: "..", pkg: "./cmd/doyen",
	Dialect: dialect(`^\{.*"role":"leader"`, `^\{.*"role":"(follower|candidate)"`, `^\{.*"leader":"([^"]+)"`),
}

var doyenKey = doyen.GenerateKey()

// daemon runs with authentication and the HTTP server on, as it does in production.
func daemon(name, timers string, mode func(Seat) []string) Contender {
	return Contender{name, timers, Doyen, func(s Seat) ([]string, error) {
		keyFile := filepath.Join(s.Dir, "key")
		args := []string{"run", "--id", nodeName(s.Index), "--heartbeat", Beat.String(), "--key-file", keyFile, "--events", "-"}
		return append(args, mode(s)...), os.WriteFile(keyFile, []byte(doyenKey.Reveal()), 0o600)
	}}
}

func peerList(s Seat) []string {
	return []string{"--peer", s.list(func(i int) string { return nodeName(i) + "@" + s.address(i, DoyenPort) })}
}

func multicast(Seat) []string { return []string{"--multicast", netns.Interface} }

func majority(flags ...string) func(Seat) []string {
	return func(s Seat) []string {
		return slices.Concat(peerList(s), []string{"--mode", "majority", "--state-dir", filepath.Join(s.Dir, "state")}, flags)
	}
}
