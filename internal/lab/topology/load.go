package topology

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/doyen/doyen/internal/engine"
	"github.com/doyen/doyen/internal/textfile"
)

// Load reads an edge list or a node-link JSON file. An error names the file, the line and the cause.
func Load(path string) (*Topology, error) {
	text, err := textfile.Read(path, MaxFileBytes)
	if err != nil {
		return nil, err
	}
	b := &builder{path: path, nodes: map[string]int{}, stems: map[string]string{}, edges: map[[2]int]int{}}
	b.Name = filepath.Base(path)
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "":
		err = b.errorf(1, "the file is empty; list one link a line, as in source,target")
	case strings.ContainsRune(text, 0):
		err = b.errorf(1, "this is not text; save it as CSV or JSON, in UTF-8")
	case trimmed[0] == '{' || strings.EqualFold(filepath.Ext(path), ".json"):
		err = b.readJSON(text)
	default:
		err = b.readEdgeList(text)
	}
	if err != nil {
		return nil, err
	}
	return &b.Topology, nil
}

// builder collects what either format says, within the limits.
type builder struct {
	Topology
	path  string
	nodes map[string]int
	stems map[string]string // names, by their spelling less any closing punctuation
	edges map[[2]int]int

	decimalComma bool // some number in the file has shown that a comma is its decimal mark
}

func (b *builder) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", b.path, line, fmt.Sprintf(format, args...))
}

func (b *builder) addNode(line int, key, id string) (int, error) {
	if problem, bad := errors.AsType[*engine.ConfigError](engine.CheckName("ID", id)); bad {
		return 0, b.errorf(line, "bad node name: %s", problem.Problem)
	}
	if len(b.IDs) == MaxNodes {
		return 0, b.errorf(line, "more nodes than the limit of %d; simulate a part of the network", MaxNodes)
	}
	b.nodes[key] = len(b.IDs)
	b.IDs = append(b.IDs, id)
	return len(b.IDs) - 1, nil
}

// addEdge merges parallel links into the best of each direction, as routing would.
func (b *builder) addEdge(line int, e Edge) error {
	if e.A == e.B {
		return b.errorf(line, "the link joins %q to itself; remove it", b.IDs[e.A])
	}
	if e.A > e.B {
		e = e.Reversed()
	}
	if i, parallel := b.edges[[2]int{e.A, e.B}]; parallel {
		old := &b.Edges[i]
		old.AB, old.BA, old.Delay = max(old.AB, e.AB), max(old.BA, e.BA), min(old.Delay, e.Delay)
		return nil
	}
	if len(b.Edges) == MaxEdges {
		return b.errorf(line, "more links than the limit of %d; simulate a part of the network", MaxEdges)
	}
	b.edges[[2]int{e.A, e.B}] = len(b.Edges)
	b.Edges = append(b.Edges, e)
	return nil
}
