package browser

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// demo opens the default group: n9 on top, n7 over n1 to n3, and n8 over n4 to n6.
func demo(t *testing.T) tab {
	t.Helper()
	p := open(t, serve(t, "demo", "--web", "--heartbeat", "250ms").url)
	p.see("#headline", "n9 leads all 9 nodes")
	return p
}

func action(name string) string { return fmt.Sprintf("#inspector [data-action=%q]", name) }

func TestKillTheLeaderByClicking(t *testing.T) {
	p := demo(t)
	p.see("#kinds", "Heartbeat")
	p.until("a packet on the canvas", func() bool {
		return eval[bool](p, `(c => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some(Boolean))(document.querySelector("canvas"))`)
	})
	p.clickNode("n9")
	p.click(action("kill"))
	p.see("#headline", "n8 leads 8 of 9 nodes")
	p.find(node("n8") + `[data-shape="leader"]`)
	p.find(node("n9") + `[data-shape="down"]`)
	p.see("#chronicle li:first-child", "packets")
	p.see("#timeline", "n8 leads")

	p.clickNode("n9")
	p.click(action("revive"))
	p.see("#headline", "n9 leads all 9 nodes")
	p.wantFitsAPhone()
	p.clickNode("n1")
	p.click(action("pause"))
	p.find(node("n1") + `[data-shape="paused"]`)
}

func TestCutTheUpperTierAndRestoreIt(t *testing.T) {
	p := demo(t)
	p.clickBetween("n9", "n7")
	p.click(action("cut"))
	p.see("#chronicle", "between n7 and n9 is cut")
	p.clickBetween("n9", "n8")
	p.click(action("cut-forth")) // one way is as good as none
	p.see("#headline", "2 islands: n8 leads 8 nodes and n9 leads itself")

	p.clickBetween("n9", "n8")
	p.see("#inspector", "works")
	p.click(action("restore"))
	p.see("#headline", "n9 leads all 9 nodes")
}

func TestAStoryAndItsComparison(t *testing.T) {
	p := demo(t)
	p.click(`[data-story="upper"]`)
	p.see("#caption", "The story is over")
	p.see("#chronicle", "n6 leads 6 nodes")
	p.see("#headline", "n9 leads all 9 nodes")
	p.click("#compare")
	for _, algorithm := range []string{"ring", "bully", "mesh"} {
		p.find(fmt.Sprintf("#results [data-algorithm=%q] .bar", algorithm))
	}
}

func TestTheKeyboardReachesNodesAndLinks(t *testing.T) {
	p := demo(t)
	focused := func() string { return eval[string](p, `document.activeElement.dataset.node ?? ""`) }
	p.until("the focus on a node", func() bool {
		p.press(kb.Tab)
		return focused() == "n1"
	})
	p.press(kb.ArrowLeft + kb.Enter)
	p.see("#inspector", "Node n9")
	p.press(kb.Escape)
	if got := focused(); got != "n9" {
		t.Errorf("the focus went to %q, want it back on n9", got)
	}

	p.press(kb.Enter)
	p.until("the focus on Show link", func() bool {
		p.press(kb.Tab)
		return eval[string](p, `document.activeElement.textContent`) == "Show link"
	})
	p.press(kb.Enter + kb.Tab + kb.Enter)
	p.see("#chronicle", "between n9 and n7 is cut")
}

func TestSettingsAndPriority(t *testing.T) {
	p := demo(t)
	p.choose("#shape", "flat")
	p.until("a single tier", func() bool { return p.count(".bands text") == 0 })
	p.choose("#size", "25")
	p.see("#headline", "all 25 nodes")
	p.clickNode("n03")
	p.choose("#inspector input", "200")
	p.click(`#inspector [type="submit"]`)
	p.see("#headline", "n03 leads all 25 nodes")
	p.wantFitsAPhone()

	p.choose("#size", "3")
	p.see("#headline", "all 3 nodes")
	p.choose("#mode", "majority")
	p.see("#hint", "At most one")
	p.choose("#algorithm", "bully")
	p.see("#hint", "higher id")
	p.see("#headline", "n3 leads all 3 nodes")
	p.choose("#loss", "10")
	p.see("#chronicle", "loses 10%")
}

func TestTheDemoSaysWhenItsServerHasStopped(t *testing.T) {
	s := serve(t, "demo", "--web", "--heartbeat", "250ms")
	p := open(t, s.url, "net::ERR_")
	p.see("#headline", "leads")
	check(t, s.Process.Signal(syscall.SIGTERM))
	p.see("#headline", "Not connected")
	p.see("#problem", "has stopped")
}
