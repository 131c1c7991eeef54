package daemon

import (
	"fmt"
	"os"
	"runtime"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/config"
)

// Warnings lists what is allowed, but probably not what the operator wants.
func Warnings(s *config.Settings, c doyen.Config) []string {
	var warnings []string
	if len(c.Keys) == 0 {
		warnings = append(warnings, "--insecure: whoever can reach this node's UDP port can take over the election")
	}
	for _, secret := range []struct{ flag, path string }{{"key-file", s.KeyFile}, {"admin-token-file", s.AdminTokenFile}} {
		if info, err := os.Stat(secret.path); err == nil && info.Mode().IsRegular() && info.Mode()&0o004 != 0 && runtime.GOOS != "windows" {
			warnings = append(warnings, fmt.Sprintf("--%s: every user of this host can read it; run chmod o= %s", secret.flag, secret.path))
		}
	}
	if len(c.Peers) == 0 && c.Multicast == "" {
		warnings = append(warnings, "no --peer and no --multicast: this node is alone until another one contacts it")
	}
	if len(c.Voters) == 2 {
		warnings = append(warnings, "--voters: with two voters, losing either leaves no leader; add a third, which may be a --witness")
	}
	return warnings
}
