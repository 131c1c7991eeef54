package scenario

import (
	"fmt"
	"sort"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// source says where a scenario's values were written.
type source struct {
	path  string
	lines map[string]int // by key, such as "step.2.link.loss"
}

// locate names the line of a key, or of the nearest table around it.
func (s source) locate(key string) string {
	if s.path == "" {
		return key
	}
	for s.lines[key] == 0 && strings.Contains(key, ".") {
		key = key[:strings.LastIndex(key, ".")]
	}
	return fmt.Sprintf("%s:%d", s.path, max(s.lines[key], 1))
}

// indexLines finds the line of every key in a document that has been decoded, as the decoder keeps none.
func indexLines(text string) map[string]int {
	index := lineIndex{lines: map[string]int{}, tables: map[string]int{}}
	for at, c := range []byte(text) {
		if c == '\n' {
			index.breaks = append(index.breaks, at)
		}
	}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for table := ""; parser.NextExpression(); {
		switch e := parser.Expression(); e.Kind {
		case unstable.KeyValue:
			index.keyValue(table, e)
		case unstable.Table, unstable.ArrayTable:
			table = index.key("", e)
		}
	}
	return index.lines
}

type lineIndex struct {
	breaks []int
	lines  map[string]int
	tables map[string]int // how many entries each array of tables has so far
}

func (x lineIndex) note(key string, n *unstable.Node) {
	if x.lines[key] == 0 && n.Raw.Length > 0 {
		x.lines[key] = sort.SearchInts(x.breaks, int(n.Raw.Offset)) + 1
	}
}

func (x lineIndex) key(path string, e *unstable.Node) string {
	for parts := e.Key(); parts.Next(); {
		path = strings.TrimPrefix(path+"."+strings.ToLower(string(parts.Node().Data)), ".")
		if e.Kind == unstable.ArrayTable && parts.IsLast() {
			x.tables[path]++
		}
		if entries := x.tables[path]; entries > 0 {
			path += "." + strconv.Itoa(entries-1)
		}
		x.note(path, parts.Node())
	}
	return path
}

func (x lineIndex) keyValue(table string, e *unstable.Node) { x.value(x.key(table, e), e.Value()) }

func (x lineIndex) value(path string, v *unstable.Node) {
	x.note(path, v)
	for i, children := 0, v.Children(); children.Next(); i++ {
		if v.Kind == unstable.InlineTable {
			x.keyValue(path, children.Node())
		} else {
			x.value(path+"."+strconv.Itoa(i), children.Node())
		}
	}
}
