//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSickLeaderHandsOverAndDoesNotReturn(t *testing.T) {
	t.Parallel()
	for name, sickness := range map[string]string{"fails": "exit 1", "hangs": "sleep 600"} {
		t.Run(name, func(t *testing.T) {
			g := onLoopback(t, 3)
			for _, n := range g.nodes {
				n.start(peerFlag(g.nodes...), "--check-timeout=1s", "--check", fmt.Sprintf("if [ -e %s.sick ]; then %s; fi", n.id, sickness))
			}
			old := g.settle(g.nodes...)
			sick := g.write(old.id + ".sick")
			g.agree(g.without(old)...)
			g.settle(g.nodes...)
			if !slices.ContainsFunc(old.events.all(), func(e event) bool { return strings.Contains(e.Reason, "health check failed") }) {
				t.Errorf("no event blames the check: %v", old.events.all())
			}
			g.steady(g.nodes, func() {
				g.must(os.Remove(sick))
				old.awaitLog("healthy again")
				time.Sleep(beats(40)) // twice the preempt delay
			})
		})
	}
}

func TestNodeThatStartsSickNeverLeadsUntilItRecovers(t *testing.T) {
	g := onLoopback(t, 1)
	n := g.nodes[0]
	n.start("--check", "test -e well")
	n.awaitLog("may not lead")
	time.Sleep(beats(20))
	if slices.ContainsFunc(n.events.all(), func(e event) bool { return e.Role == "leader" }) {
		t.Fatalf("it led while sick: %v", n.events.all())
	}
	g.write("well")
	g.agree(n)
}

func TestSlowHooksRunInTurnAndEndOnTheTruth(t *testing.T) {
	g := onLoopback(t, 2)
	old := g.start("--on-change", `echo begin $DOYEN_ROLE $DOYEN_LEADER >>$DOYEN_NODE.hooks
		[ $DOYEN_ROLE != leader ] || until [ -e proceed ]; do sleep 0.05; done
		echo end $DOYEN_ROLE $DOYEN_LEADER >>$DOYEN_NODE.hooks`)
	awaitHook := func(n *node, want string) {
		t.Helper()
		g.await(n.name+"'s hook to say "+want, func() bool {
			lines := g.lines(n.id + ".hooks")
			return len(lines) > 0 && lines[len(lines)-1] == want
		})
	}
	// The promotion hook is stuck through a whole handover, and delays none of it.
	awaitHook(old, "begin leader "+old.id)
	old.resign()
	successor := g.without(old)[0]
	g.await("the handover", func() bool { return commonLeader(g.nodes) == successor })
	g.write("proceed")
	awaitHook(old, "end follower "+successor.id)
	awaitHook(successor, "end leader "+successor.id)
	old.stop()
	successor.stop()
	for _, n := range g.nodes {
		lines := g.lines(n.id + ".hooks")
		for call := range slices.Chunk(lines, 2) {
			if len(call) != 2 || strings.TrimPrefix(call[0], "begin") != strings.TrimPrefix(call[1], "end") {
				t.Fatalf("the hooks of %s overlap: %q", n, lines)
			}
		}
		if last := lines[len(lines)-1]; last != "end follower" {
			t.Errorf("the last hook of the stopped %s says %q", n, last)
		}
	}
}

func TestWatchersNeverHoldANodeUp(t *testing.T) {
	g := onLoopback(t, 3)
	for _, n := range g.nodes {
		n.start(peerFlag(g.nodes...), "--on-change", fmt.Sprintf("%s status --json --http %s >/dev/null && echo $DOYEN_LEADER >>%s.asked", n.binary, n.httpAddr(), n.id))
	}
	old := g.settle(g.nodes...)
	watch := func(n *node) *bufio.Scanner {
		conn, err := n.dial(t.Context(), "tcp", n.httpAddr())
		g.must(err)
		t.Cleanup(func() { g.must(conn.Close()) })
		g.must(conn.SetDeadline(time.Now().Add(timeLimit)))
		_, err = fmt.Fprint(conn, "GET /v1/events HTTP/1.0\r\n\r\n")
		g.must(err)
		return bufio.NewScanner(conn)
	}
	for _, n := range g.nodes {
		watch(n) // and never read
	}
	old.resign()
	g.agree(g.without(old)...)
	leader := g.settle(g.nodes...)
	g.await("the hook to get an answer from its own node", func() bool { return slices.Contains(g.lines(old.id+".asked"), leader.id) })

	late := watch(old)
	for late.Scan() {
		if strings.HasPrefix(late.Text(), "data:") {
			break
		}
	}
	if want := fmt.Sprintf(`"leader":%q`, leader.id); !strings.Contains(late.Text(), want) {
		t.Errorf("a late watcher first got %q, %v; want %s", late.Text(), late.Err(), want)
	}
}
