//go:build linux

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/doyen/doyen/e2e/netns"
)

// recipes returns the code blocks in one language from the manual's recipes, with some words replaced.
func (g *group) recipes(language string, oldNew ...string) (blocks []string) {
	page, err := os.ReadFile("../docs/recipes.md")
	g.must(err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, strings.NewReplacer(oldNew...).Replace(match[1]))
	}
	if len(blocks) == 0 {
		g.Fatalf("the recipes hold no %s", language)
	}
	return blocks
}

func TestRecipesPassDoyenCheck(t *testing.T) {
	g := onLAN(t, 1)
	n := g.nodes[0]
	for _, recipe := range g.recipes("toml",
		"/etc/doyen/key", g.path("key"), "/var/lib/doyen", g.path("state"), "wlan0", netns.Interface,
		"/usr/local/bin/scheduler", "true", "/opt/fleet/coordinator", "true", "base.example.com", g.client.IP.String(),
	) {
		if out, err := n.command(n.binary, "check", "--id", n.id, "--config", g.write("recipe.toml", recipe)).CombinedOutput(); err != nil {
			t.Errorf("%v: %s\nin:\n%s", err, out, recipe)
		}
	}
}
