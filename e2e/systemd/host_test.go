//go:build linux

package systemd

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/e2e/netns"
	"github.com/doyen/doyen/e2e/netns/netnstest"
)

var deb = flag.String("deb", "", "the package to test")

// timeLimit is how long anything may take before a test calls it a failure.
const timeLimit = time.Minute

// site is one test's hosts, named a, b, c and so on.
type site struct {
	*testing.T
	lan    *netns.LAN
	hosts  []*host
	shared string // a folder that every host has as /shared
}

type host struct {
	*netns.Host
	site *site
	name string
	init string // the id of its systemd
}

func (h *host) String() string { return h.name }

// newSite returns hosts that have the package installed, and the group's key.
func newSite(t *testing.T, hosts int) *site {
	s := newBareSite(t, hosts)
	key := doyen.GenerateKey().Reveal()
	for _, h := range s.hosts {
		h.sh("dpkg --install /shared/doyen.deb")
		h.sh("echo " + key + " | install -m 0640 -g doyen /dev/stdin /etc/doyen/key")
	}
	return s
}

// newBareSite returns hosts that have only booted. The package is at /shared/doyen.deb.
func newBareSite(t *testing.T, hosts int) *site {
	if *deb == "" {
		t.Skip("these tests need a package, named with -deb; .ci/steps/systemd.sh builds one")
	}
	t.Parallel()
	s := &site{T: t, lan: netnstest.New(t, hosts), shared: t.TempDir()}
	netnstest.Need(t, "systemd-nspawn", "unshare")
	content, err := os.ReadFile(*deb)
	s.must(err)
	s.must(os.Chmod(s.shared, 0o777))
	s.must(os.WriteFile(filepath.Join(s.shared, "doyen.deb"), content, 0o644))
	for i, machine := range s.lan.Hosts {
		h := &host{Host: machine, site: s, name: string(rune('a' + i))}
		h.boot()
		s.hosts = append(s.hosts, h)
	}
	return s
}

func (h *host) boot() {
	s := h.site
	cmd := h.Command("bash", "testdata/boot.sh", h.name, s.shared)
	// A session of its own outlasts an interrupted test, and then cleans up. It also outranks other load.
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setsid: true}
	power, err := cmd.StdinPipe()
	s.must(err)
	out, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.Process.Pid, -15)
	s.Cleanup(func() {
		if s.Failed() && h.init != "" {
			log, _ := h.try("journalctl --no-pager -o short-precise -n 40")
			s.Logf("journal of %s:\n%s", h, log)
		}
		s.must(power.Close())
		s.must(cmd.Wait())
	})
	_, err = fmt.Fscan(out, &h.init)
	s.must(err)
	h.await("systemctl is-active test.target systemd-journald | grep -cx active | grep -x 2")
}

// try runs a shell line on the host, as root. In it, as_doyen stands for `sudo -u doyen`.
func (h *host) try(line string) (string, error) {
	cmd := exec.Command("nsenter", "--target", h.init, "--all", "--root", "--wd", "sh", "-ec",
		`as_doyen() { setpriv --reuid doyen --regid doyen --init-groups "$@"; }; `+line)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin"}
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// sh is try for a line that must succeed.
func (h *host) sh(line string) string {
	h.site.Helper()
	out, err := h.try(line)
	if err != nil {
		h.site.Fatalf("on %s, %s: %v\n%s", h, line, err, out)
	}
	return out
}

// await repeats a line until it succeeds.
func (h *host) await(line string) (out string) {
	h.site.Helper()
	h.site.await(line+" on "+h.name, func() bool {
		var err error
		out, err = h.try(line)
		return err == nil
	})
	return out
}

// get decodes the answer of the host's daemon to a route.
func (h *host) get(route string, answer any) error {
	client := http.Client{Timeout: timeLimit, Transport: &http.Transport{DialContext: h.Dial, DisableKeepAlives: true}}
	response, err := client.Get("http://127.0.0.1:7421" + route)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	return json.NewDecoder(response.Body).Decode(answer)
}

func (h *host) write(path string, lines ...string) {
	h.site.Helper()
	h.sh(fmt.Sprintf("install -D -m 0644 /dev/stdin %s <<'END'\n%s\nEND", path, strings.Join(lines, "\n")))
}

// configure writes the settings, and adds the install guide's drop-in for a virtual IP and one of the test's.
func (h *host) configure(settings string, dropIn ...string) {
	h.site.Helper()
	h.write("/etc/doyen/doyen.toml", `key-file = "/etc/doyen/key"`, settings)
	h.write("/etc/systemd/system/doyen.service.d/test.conf", append([]string{"[Service]", "ReadWritePaths=/shared", "UMask=0"}, dropIn...)...)
	h.sh("cp /usr/share/doc/doyen/examples/vip.conf /etc/systemd/system/doyen.service.d; systemctl daemon-reload")
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) await(what string, done func() bool) {
	s.Helper()
	for giveUp := time.Now().Add(timeLimit); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(giveUp) {
			s.Fatalf("waited %v for %s", timeLimit, what)
		}
	}
}

// read returns a shared file, which may not exist yet.
func (s *site) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.shared, name))
	if !os.IsNotExist(err) {
		s.must(err)
	}
	return strings.TrimSpace(string(text))
}
