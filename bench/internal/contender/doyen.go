package contender

import (
	"crypto/rand"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/doyen/doyen/e2e/netns"
	"github.com/doyen/doyen/internal/wire"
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

var doyenKey = sync.OnceValue(func() []byte {
	var key wire.Key
	rand.Read(key[:])
	return base64.StdEncoding.AppendEncode(nil, key[:])
})

// doyen runs with authentication and the HTTP server on, as it does in production.
func doyen(name, timers string, mode func(Seat) []string) Contender {
	return Contender{name, timers, Doyen, func(s Seat) ([]string, error) {
		keyFile := filepath.Join(s.Dir, "key")
		args := []string{"run", "--id", nodeName(s.Index), "--heartbeat", Beat.String(), "--key-file", keyFile, "--events", "-"}
		return append(args, mode(s)...), os.WriteFile(keyFile, doyenKey(), 0o600)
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
