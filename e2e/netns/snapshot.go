package netns

import (
	"fmt"
	"os"
	"regexp"
)

// countdown is a lifetime that runs down. That there is one stays in the snapshot.
var countdown = regexp.MustCompile(`-?\d+sec`)

// Snapshot is the addresses, the routes of every table, the static neighbours and the IPv4 settings that
// bear on them, as text. It is the same for as long as nobody changes them.
func (n *Namespace) Snapshot() (string, error) {
	out, err := n.Command("sh", "-ec", `ip -oneline addr; ip -4 route show table all; ip -6 route show table all
		ip neigh show nud permanent; grep . /proc/sys/net/ipv4/conf/*/promote_secondaries`).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("take a snapshot: %w: %s", err, out)
	}
	return countdown.ReplaceAllString(string(out), "finite"), nil
}

// Set changes a setting under /proc/sys/net, such as "ipv4/ip_forward".
func (n *Namespace) Set(setting, value string) error {
	return n.Do(func() error { return os.WriteFile("/proc/sys/net/"+setting, []byte(value), 0) })
}
