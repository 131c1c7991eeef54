//go:build linux

package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/doyen/doyen/e2e/netns"
)

// node is a `doyen run` process, and its earlier lives.
type node struct {
	group    *group
	name, id string // the same, except in a clone
	ip       netip.Addr
	host     *netns.Host // nil on loopback
	binary   string
	wrapper  []string // a command that ends by executing the node

	flags  []string
	cmd    *exec.Cmd
	exited chan struct{}
	born   time.Time
	events eventLog
	log    textLog
}

func (n *node) String() string { return n.name }

// start runs the node. Later flags override earlier ones.
func (n *node) start(flags ...string) {
	n.group.Helper()
	n.flags = flags
	args := []string{"run", "--id", n.id, "--heartbeat", beat.String(), "--events", "-", "--http", n.httpAddr()}
	has := func(prefix string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, prefix) })
	}
	if !has("--key-file") {
		args = append(args, "--key-file", n.group.path("key"))
	}
	if n.host == nil {
		args = append(args, "--listen", fmt.Sprintf("%s:%d", n.ip, udpPort))
	} else {
		args = append(args, "--listen", fmt.Sprintf(":%d", udpPort))
	}
	if has(majority) {
		args = append(args, "--state-dir", n.group.path("state-"+n.name))
	}
	cmd := n.command(slices.Concat(n.wrapper, []string{n.binary}, args, flags)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = n.group.dir, &n.events, &n.log
	cmd.WaitDelay = time.Second // a child that outlives the daemon holds its pipes
	n.born = time.Now()
	n.cmd, n.exited = cmd, n.group.launch(cmd)
}

const majority = "--mode=majority"

var modes = []string{"partition", "majority"}

// restart is a crash, if the node still runs, and a start with the same flags.
func (n *node) restart() {
	n.crash()
	n.start(n.flags...)
}

func (n *node) command(argv ...string) *exec.Cmd {
	if n.host != nil {
		return n.host.Command(argv[0], argv[1:]...)
	}
	return exec.Command(argv[0], argv[1:]...)
}

// launch starts a process that dies with the test and, given root, outranks other load on the machine.
// The channel closes when it has exited.
func (g *group) launch(cmd *exec.Cmd) chan struct{} {
	g.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	g.must(cmd.Start())
	_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.Process.Pid, -15)
	// Where the scheduler groups by session, only the session's own priority counts against others.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/autogroup", cmd.Process.Pid), []byte("-15"), 0)
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // the status stays in cmd
	}()
	return exited
}

func (n *node) running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.cmd != nil
	}
}

func (n *node) signal(signal syscall.Signal) {
	n.group.Helper()
	n.group.must(n.cmd.Process.Signal(signal))
}

// freeze and thaw act on the whole process group, as a terminal's Ctrl-Z does.
func (n *node) freeze() { n.group.must(syscall.Kill(-n.cmd.Process.Pid, syscall.SIGSTOP)) }
func (n *node) thaw()   { n.group.must(syscall.Kill(-n.cmd.Process.Pid, syscall.SIGCONT)) }

func (n *node) crash() {
	if n.running() {
		_ = n.cmd.Process.Kill() // it may just have exited
		<-n.exited
	}
}

// stop asks for a planned stop, which must succeed.
func (n *node) stop() {
	n.group.Helper()
	n.signal(syscall.SIGTERM)
	if code := n.exitCode(); code != 0 {
		n.group.Errorf("%s exited with %d after SIGTERM, want 0", n, code)
	}
}

func (n *node) exitCode() int {
	n.group.Helper()
	n.group.await(n.name+" to exit", func() bool { return !n.running() })
	return n.cmd.ProcessState.ExitCode()
}

// state is the last event of the node's present life.
func (n *node) state() event {
	if all := n.events.all(); len(all) > 0 && n.running() && all[len(all)-1].read.After(n.born) {
		return all[len(all)-1]
	}
	return event{}
}

func (n *node) leads() bool { return n.state().Role == "leader" }

func (n *node) awaitLog(text string) {
	n.group.Helper()
	n.group.await(fmt.Sprintf("%q in the log of %s", text, n), func() bool { return strings.Contains(n.log.String(), text) })
}

func (n *node) httpAddr() string { return fmt.Sprintf("%s:%d", n.ip, httpPort) }

// dial connects from the node's own host, which no fault of the network affects.
func (n *node) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if n.host != nil {
		return n.host.Dial(ctx, network, address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (n *node) get(path string) (status int, body string) {
	n.group.Helper()
	status, body, err := get(n.dial, "http://"+n.httpAddr()+path, timeLimit)
	n.group.must(err)
	return status, body
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

func get(dial dialer, url string, timeout time.Duration) (status int, body string, err error) {
	client := http.Client{Timeout: timeout, Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// doyen runs a subcommand on the node's host, against its daemon. It must succeed.
func (n *node) doyen(args ...string) string {
	n.group.Helper()
	out, err := n.command(slices.Concat([]string{n.binary}, args, []string{"--http", n.httpAddr()})...).CombinedOutput()
	if err != nil {
		n.group.Fatalf("doyen %v on %s: %v: %s", args, n, err, out)
	}
	return string(out)
}

// awaitOutput repeats a subcommand until it prints a line that matches.
func (n *node) awaitOutput(pattern string, args ...string) {
	n.group.Helper()
	n.group.await(fmt.Sprintf("%q from doyen %v on %s", pattern, args, n), func() bool {
		time.Sleep(beat)
		return regexp.MustCompile(pattern).MatchString(n.doyen(args...))
	})
}

func (n *node) resign() {
	n.group.Helper()
	n.doyen("resign")
}
