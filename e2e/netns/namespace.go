package netns

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
)

// Namespace is one network stack, kept alive by an open file.
type Namespace struct{ file *os.File }

func (n *Namespace) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.file.Fd()) }

// Command prepares a program to run in the namespace. The process that it starts is the program's own.
func (n *Namespace) Command(name string, args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--net=" + n.path(), "--", name}, args...)...)
}

// Configure runs lines of ip(8), such as "link set eth0 down".
func (n *Namespace) Configure(lines ...string) error {
	return n.feed(strings.Join(lines, "\n")+"\n", "ip", "-batch", "-")
}

func (n *Namespace) feed(script, name string, args ...string) error {
	cmd := n.Command(name, args...)
	cmd.Stdin = strings.NewReader(script)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s\nin:\n%s", name, err, out, script)
	}
	return nil
}

// Dial connects from inside the namespace to a literal address. It suits [net/http.Transport].
func (n *Namespace) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.Do(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// UDPSent counts the IPv4 UDP datagrams that the kernel has sent from the namespace.
func (n *Namespace) UDPSent() (sent uint64, err error) {
	err = n.Do(func() error {
		snmp, err := os.ReadFile("/proc/thread-self/net/snmp")
		if err != nil {
			return err
		}
		// The second of the two Udp lines has the values: in, no port, errors, out.
		_, values, _ := strings.Cut(string(snmp), "\nUdp:")
		_, values, _ = strings.Cut(values, "\nUdp:")
		var skip uint64
		_, err = fmt.Sscan(values, &skip, &skip, &skip, &sent)
		return err
	})
	return sent, err
}
