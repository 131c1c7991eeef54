package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// mutant is a bug on purpose: a statement put at the top of one function of an algorithm.
type mutant struct {
	name      string
	function  string // package.name, or package.receiver.name
	statement string
	caughtAs  string // a pattern for the promises that it may break first
	flags     []string
}

var mutants = []mutant{
	{name: "never seeks lost peers", function: "mesh.node.seek", caughtAs: "P1",
		statement: `if n.term > 0 { n.seeker.next = never; return }`},
	{name: "never gives up on a leader", function: "mesh.node.isSure", caughtAs: "P1",
		statement: `return false`},
	{name: "ignores the minimum island", function: "mesh.newNode", caughtAs: "P1",
		statement: `s.MinIsland = 1`},
	{name: "lets a witness lead", function: "mesh.newNode", caughtAs: "P1",
		statement: `s.Witness = false`},
	{name: "takes one late beat for death", function: "mesh.node.isSure", caughtAs: "P2",
		statement: `return true`},
	{name: "always preempts", function: "mesh.newNode", caughtAs: "P2",
		statement: `s.Preempt = true`},
	{name: "resigns when it meets a newcomer", function: "mesh.node.Challenged", caughtAs: "P2",
		statement: `_ = n.Resign(now, "")`},
	{name: "ignores priority", function: "mesh.newNode", caughtAs: "P3",
		statement: `s.Priority = 100`},
	{name: "hands over before its work has drained", function: "mesh.node.Tick", caughtAs: "P4",
		statement: `n.Drained(now)`},
	{name: "lets the smaller island win", function: "mesh.compareKeys", caughtAs: "P5",
		statement: `if a.tally != b.tally { return b.tally - a.tally }`},
	{name: "lets the shorter reign win", function: "mesh.compareKeys", caughtAs: "P5",
		statement: `if a.tally == b.tally && a.reign != b.reign { return cmp.Compare(b.reign, a.reign) }`},
	{name: "yields to a higher tier at once", function: "mesh.node.confront", caughtAs: "P5",
		statement: `delay := n.PreemptDelay; n.PreemptDelay = 0; defer func() { n.PreemptDelay = delay }()`},
	{name: "never preempts", function: "mesh.node.considerPreemption", caughtAs: "P5",
		statement: `return`},
}

// A checker that cannot fail proves nothing, so the soak must find each of these bugs, and call it by
// the right name.
func TestSoakCatchesEveryMutant(t *testing.T) {
	binary := buildMutants(t)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			soak := exec.CommandContext(t.Context(), binary, append([]string{"soak", "--seeds=3000", "--fail-fast", "--shrink=0"}, m.flags...)...)
			soak.Env = append(os.Environ(), "MUTANT="+m.name, "GOMAXPROCS=1")
			out, err := soak.CombinedOutput()
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
				t.Fatalf("the soak ended with %v:\n%s", err, out)
			}
			found := regexp.MustCompile(`seed (\d+), \d+ nodes: (` + m.caughtAs + `) broken.*`).FindStringSubmatch(string(out))
			if found == nil {
				t.Fatalf("want %s broken:\n%s", m.caughtAs, out)
			}
			t.Log(found[0])
			// The same seed must pass without the bug.
			experiment(t, "soak --seeds=1 --shrink=0 --start="+found[1]+" "+strings.Join(m.flags, " "), 0)
		})
	}
}

// buildMutants builds doyen-lab once, with every mutant in it and a variable to wake one. An overlay
// does that without touching the source tree.
func buildMutants(t *testing.T) (binary string) {
	if testing.Short() {
		t.Skip("the mutants run in a program of their own, which the race detector would not see")
	}
	dir := t.TempDir()
	overlay := map[string]string{}
	replace := func(path, text string) {
		overlay[path] = filepath.Join(dir, fmt.Sprintf("%d.go", len(overlay)))
		putFile(t, overlay[path], text)
	}
	paths, err := filepath.Glob("../../internal/election/*/*.go")
	if err != nil {
		t.Fatal(err)
	}
	unplaced := slices.Clone(mutants)
	for _, path := range paths {
		original := fileText(t, path)
		text := mutate(t, original, func(function string) (statements string) {
			unplaced = slices.DeleteFunc(unplaced, func(m mutant) bool {
				if m.function == function {
					statements += fmt.Sprintf("if mutant == %q { %s };", m.name, m.statement)
				}
				return m.function == function
			})
			return statements
		})
		if text == original {
			continue
		}
		replace(path, text)
		if switchFile := filepath.Join(filepath.Dir(path), "mutant.go"); overlay[switchFile] == "" {
			replace(switchFile, "package "+filepath.Base(filepath.Dir(path))+`; import "os"; var mutant = os.Getenv("MUTANT")`)
		}
	}
	for _, m := range unplaced {
		t.Fatalf("there is no function %s any more; move the mutant that %s", m.function, m.name)
	}
	description, err := json.Marshal(struct{ Replace map[string]string }{overlay})
	if err != nil {
		t.Fatal(err)
	}
	putFile(t, filepath.Join(dir, "overlay.json"), string(description))
	binary = filepath.Join(dir, "mutants.exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-overlay", filepath.Join(dir, "overlay.json"), "-o", binary, ".")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the mutants: %v\n%s", err, out)
	}
	return binary
}

// mutate puts whatever insert returns for a function at the top of its body.
func mutate(t *testing.T, source string, insert func(function string) string) string {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	offset := func(p token.Pos) int { return files.Position(p).Offset }
	for _, decl := range slices.Backward(file.Decls) {
		function, ok := decl.(*ast.FuncDecl)
		if !ok {
			continue
		}
		name := file.Name.Name + "."
		if function.Recv != nil {
			receiver := function.Recv.List[0].Type
			name += strings.TrimPrefix(source[offset(receiver.Pos()):offset(receiver.End())], "*") + "."
		}
		top := offset(function.Body.Lbrace) + 1
		source = source[:top] + insert(name+function.Name.Name) + source[top:]
	}
	return source
}
