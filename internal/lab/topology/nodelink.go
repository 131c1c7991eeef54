package topology

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// fibreDelay is how long light takes over a kilometre of fibre.
const fibreDelay = 5 * time.Microsecond

// object is one node or link of a node-link file. The format allows any attributes, so unknown ones are
// ignored.
type object struct {
	line   int
	fields map[string]json.RawMessage // by lower-case name
}

// text is a field that is a string or a number, or empty.
func (o object) text(name string) string {
	raw := o.fields[name]
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return norm.NFC.String(strings.TrimSpace(text))
	}
	return string(raw)
}

type document struct {
	directed     bool
	nodes, links []object
}

func (b *builder) readJSON(text string) error {
	doc, err := b.decode(text)
	if err != nil {
		return err
	}
	if len(doc.nodes)+len(doc.links) == 0 {
		return b.errorf(1, `there are no nodes; a node-link file has a list "nodes" and a list "links" or "edges"`)
	}
	for i, node := range doc.nodes {
		if err := b.readNode(i, node); err != nil {
			return err
		}
	}
	if len(b.Positions) < len(b.IDs) {
		b.Positions = nil
	}
	for _, link := range doc.links {
		if err := b.readJSONLink(link, doc); err != nil {
			return err
		}
	}
	return nil
}

// decode walks the top two levels itself, to learn the line of each node and link.
func (b *builder) decode(text string) (doc document, err error) {
	r := &jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	if err := json.Unmarshal([]byte(text), new(struct{})); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return doc, b.errorf(r.lineAt(syntax.Offset), "this is not valid JSON: %v", err)
		}
	}
	err = r.within('{', `a node-link file is an object with "nodes" and "links"`, func() error {
		token, err := r.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		switch strings.ToLower(key) {
		case "nodes":
			return r.objects(key, &doc.nodes, MaxNodes)
		case "links", "edges":
			return r.objects(key, &doc.links, MaxEdges)
		case "directed":
			if r.Decode(&doc.directed) != nil {
				return errors.New(`"directed" must be true or false`)
			}
			return nil
		}
		return r.Decode(new(json.RawMessage))
	})
	if err != nil {
		return doc, b.errorf(r.lineAt(r.InputOffset()), "%v", err)
	}
	return doc, nil
}

type jsonReader struct {
	*json.Decoder
	text    string
	counted int64 // how much of text the line has been counted for
	line    int
}

// lineAt takes offsets that never go back.
func (r *jsonReader) lineAt(offset int64) int {
	r.line += strings.Count(r.text[r.counted:offset], "\n")
	r.counted = offset
	return r.line
}

// within calls member for each member of the object or list that comes next.
func (r *jsonReader) within(open json.Delim, otherwise string, member func() error) error {
	if token, err := r.Token(); err != nil || token != open {
		return errors.New(otherwise)
	}
	for r.More() {
		if err := member(); err != nil {
			return err
		}
	}
	if _, err := r.Token(); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (r *jsonReader) objects(key string, list *[]object, limit int) error {
	problem := strconv.Quote(key) + " must be a list of objects"
	return r.within('[', problem, func() error {
		if len(*list) == limit {
			return errors.New("more " + key + " than the limit of " + strconv.Itoa(limit) + "; simulate a part of the network")
		}
		var raw json.RawMessage
		var fields map[string]json.RawMessage
		if r.Decode(&raw) != nil || json.Unmarshal(raw, &fields) != nil {
			return errors.New(problem)
		}
		o := object{r.lineAt(r.InputOffset()) - bytes.Count(raw, []byte("\n")), map[string]json.RawMessage{}}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			o.fields[strings.ToLower(name)] = fields[name]
		}
		*list = append(*list, o)
		return nil
	})
}

func (b *builder) readNode(index int, node object) error {
	id := node.text("id")
	if node.fields["id"] == nil {
		id = strconv.Itoa(index) // links then name nodes by their place in the list
	}
	if _, seen := b.nodes[id]; seen {
		return b.errorf(node.line, "the node %q is listed twice; give each its own id", id)
	}
	var place [2]float64
	if json.Unmarshal(node.fields["pos"], &place) == nil ||
		json.Unmarshal(node.fields["x"], &place[0]) == nil && json.Unmarshal(node.fields["y"], &place[1]) == nil {
		b.Positions = append(b.Positions, Point{place[0], place[1]})
	}
	_, err := b.addNode(node.line, id, id)
	return err
}

func (b *builder) readJSONLink(link object, doc document) (err error) {
	e := Edge{AB: 1, BA: 1}
	if doc.directed {
		e.BA = 0
	}
	if e.A, err = b.linkEnd(link, "source", doc); err != nil {
		return err
	}
	if e.B, err = b.linkEnd(link, "target", doc); err != nil {
		return err
	}
	if text := link.text("dist"); text != "" {
		km, err := strconv.ParseFloat(text, 64)
		if err != nil || !(km >= 0 && km <= 1e6) {
			return b.errorf(link.line, "the dist %.40q is not a number of kilometres from 0 to a million", text)
		}
		e.Delay = time.Duration(km * float64(fibreDelay))
	}
	for _, name := range slices.Sorted(maps.Keys(link.fields)) {
		if c := columnNames[name]; c > endB {
			if err := b.setQuality(link.line, &e, c, link.text(name)); err != nil {
				return err
			}
		}
	}
	return b.addEdge(link.line, e)
}

func (b *builder) linkEnd(link object, end string, doc document) (int, error) {
	id := link.text(end)
	i, known := b.nodes[id]
	switch {
	case known:
		return i, nil
	case id == "":
		return 0, b.errorf(link.line, "the link has no %q", end)
	case len(doc.nodes) > 0:
		return 0, b.errorf(link.line, `the link's %s %.70q is not in "nodes"; add it or correct the name`, end, id)
	}
	return b.addNode(link.line, id, id)
}
