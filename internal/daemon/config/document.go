package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/doyen/doyen/internal/textfile"
)

const maxFileSize = 2 << 20 // room for the longest list of peers

// document is a TOML file, and where its keys are.
type document struct {
	path  string
	table map[string]any
	lines map[string]int // of the first mention, by the joined parts of a key
}

// deepestKey is the number of parts in seat.NAME.KEY.
const deepestKey = 3

func readDocument(path string) (*document, error) {
	if err := refuseKey(path); err != nil {
		return nil, err
	}
	content, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	d := &document{path: path, lines: map[string]int{}}
	err = toml.Unmarshal([]byte(content), &d.table)
	// The message leaves the line's text out: the file may be a key file that was named by mistake.
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		if advice := textfile.Lookalike(content, line, column); advice != "" {
			return nil, fmt.Errorf("%s:%d: %s", path, line, advice)
		}
		return nil, fmt.Errorf(`%s:%d: %w; write each setting once, as name = "text", with quotes round durations too`, path, line, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	d.findLines(content)
	return d, nil
}

func (d *document) findLines(content string) {
	var parser unstable.Parser
	parser.Reset([]byte(content))
	var section []string
	for line, counted := 1, 0; parser.NextExpression(); {
		expression := parser.Expression()
		var key []string
		if expression.Kind == unstable.KeyValue {
			key = slices.Clone(section)
		}
		for parts := expression.Key(); parts.Next() && len(key) < deepestKey; {
			offset := int(parts.Node().Raw.Offset)
			line, counted = line+strings.Count(content[counted:offset], "\n"), offset
			if key = append(key, string(parts.Node().Data)); d.lines[joinKey(key)] == 0 {
				d.lines[joinKey(key)] = line
			}
		}
		if expression.Kind != unstable.KeyValue {
			section = key
		}
	}
}

// line finds a key, or the inline table that holds it.
func (d *document) line(key ...string) int {
	for len(key) > 1 && d.lines[joinKey(key)] == 0 {
		key = key[:len(key)-1]
	}
	return d.lines[joinKey(key)]
}

func joinKey(parts []string) string { return strings.Join(parts, "\x00") }
