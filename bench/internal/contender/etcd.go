package contender

import (
	"fmt"
	"path/filepath"
	"time"
)

const etcdServer = "go.etcd.io/etcd/server/v3"

// The role is that of etcd's own Raft leader. A client that holds an etcd lock fails over later still.
var etcdProgram = &Program{
	Name: "etcd", module: "etcd", pkg: etcdServer, library: etcdServer,
	Dialect: dialect(`became leader at term`, `became (follower|candidate|pre-candidate) at term`, `ready to serve client requests`),
}

func etcd(name string, election time.Duration) Contender {
	timers := fmt.Sprintf("`--heartbeat-interval %d`, `--election-timeout %d`", Beat.Milliseconds(), election.Milliseconds())
	return Contender{name, timers, etcdProgram, func(s Seat) ([]string, error) {
		peerURL := func(i int) string { return "http://" + s.address(i, 2380) }
		clientURL := "http://" + s.address(s.Index, 2379)
		return []string{
			"--name", nodeName(s.Index), "--data-dir", filepath.Join(s.Dir, "data"),
			"--listen-peer-urls", peerURL(s.Index), "--initial-advertise-peer-urls", peerURL(s.Index),
			"--listen-client-urls", clientURL, "--advertise-client-urls", clientURL,
			"--initial-cluster", s.list(func(i int) string { return nodeName(i) + "=" + peerURL(i) }),
			"--heartbeat-interval", fmt.Sprint(Beat.Milliseconds()), "--election-timeout", fmt.Sprint(election.Milliseconds()),
		}, nil
	}}
}
