package topology

import (
	"errors"
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"
)

// gmlToken skips space and comments, and takes a string, a bracket or a word.
var gmlToken = regexp.MustCompile(`\A(?:[\s\pZ]|#.*)*("[^"]*"|[\[\]]|[^\s\pZ\[\]"#]+)?`)

// gml reads lists of keys and values, in which a value may be another list in square brackets.
type gml struct {
	graph
	rest string
	line int
}

func decodeGML(b *builder, text string) (graph, error) {
	d := gml{graph: graph{labelled: true}, rest: text, line: 1}
	err := d.list("", func(key, value string) error {
		if key != "graph" || value != "[" {
			return d.skip(value)
		}
		if d.directed != "" {
			return errors.New("there is a second graph; save each in a file of its own")
		}
		d.directed = "false"
		return d.list("]", d.member)
	})
	if err != nil {
		return d.graph, b.errorf(d.line, "%v", err)
	}
	return d.graph, nil
}

// next returns a token, or "" at the end or at a string that is not closed.
func (d *gml) next() string {
	match := gmlToken.FindStringSubmatch(d.rest)
	d.rest, d.line = d.rest[len(match[0]):], d.line+strings.Count(match[0], "\n")
	return match[1]
}

// list calls entry with each key and the first token of its value, up to the token end.
func (d *gml) list(end string, entry func(key, value string) error) error {
	for {
		key := d.next()
		if key == end && (end != "" || d.rest == "") {
			return nil
		}
		value := d.next()
		if value == "" || value == "]" || strings.ContainsAny(key, `[]"`) {
			return fmt.Errorf("this is not valid GML near %.40q; each key needs a value, and each bracket and quotation mark its partner", key)
		}
		if err := entry(strings.ToLower(key), value); err != nil {
			return err
		}
	}
}

// skip passes over the rest of a value.
func (d *gml) skip(token string) error {
	for depth := 0; ; token = d.next() {
		switch token {
		case "":
			return errors.New("this is not valid GML: a bracket or a quotation mark is not closed")
		case "[":
			depth++
		case "]":
			depth--
		}
		if depth == 0 {
			return nil
		}
	}
}

func (d *gml) member(key, value string) error {
	switch {
	case key == "directed":
		d.directed = strconv.FormatBool(value != "0")
	case key == "node" && value == "[":
		return d.item(&d.nodes, "nodes", MaxNodes)
	case key == "edge" && value == "[":
		return d.item(&d.links, "edges", MaxEdges)
	}
	return d.skip(value)
}

func (d *gml) item(list *[]object, what string, limit int) error {
	o := newObject(d.line)
	if err := appendUpTo(list, o, what, limit); err != nil {
		return err
	}
	return d.list("]", func(key, value string) error {
		o.set(key, html.UnescapeString(strings.Trim(value, `"`)))
		return d.skip(value)
	})
}
