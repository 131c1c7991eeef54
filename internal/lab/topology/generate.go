package topology

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/doyen/doyen/internal/lab/sim"
)

// Shapes lists what [Generate] can make.
func Shapes() []string { return []string{"full", "chain", "ring", "star", "grid", "radio"} }

// Generate makes a connected network of n nodes, named as by [sim.Group]. The hub of a star is the
// first node. Only a radio mesh depends on the seed.
func Generate(shape string, n int, seed uint64) (*Topology, error) {
	if n < 1 || n > MaxNodes {
		return nil, fmt.Errorf("%d nodes is out of range; use 1 to %d", n, MaxNodes)
	}
	shape = strings.ToLower(shape)
	t := &Topology{Name: fmt.Sprintf("%s:%d", shape, n)}
	for i := range n {
		t.IDs = append(t.IDs, sim.Name(i, n))
	}
	switch shape {
	case "full":
		t.Full = true
	case "chain", "ring":
		for i := 1; i < n; i++ {
			t.join(i-1, i)
		}
		if shape == "ring" && n > 2 {
			t.join(0, n-1)
		}
	case "star":
		for i := 1; i < n; i++ {
			t.join(0, i)
		}
	case "grid":
		t.layGrid()
	case "radio":
		return t, t.scatter(seed)
	default:
		return nil, fmt.Errorf("the shape %q is unknown; use one of %s", shape, strings.Join(Shapes(), ", "))
	}
	return t, nil
}

func (t *Topology) join(a, b int) { t.Edges = append(t.Edges, Edge{A: a, B: b, AB: 1, BA: 1}) }

// layGrid fills the smallest square that holds the nodes, row by row.
func (t *Topology) layGrid() {
	width := int(math.Ceil(math.Sqrt(float64(len(t.IDs)))))
	for i := range t.IDs {
		t.Positions = append(t.Positions, Point{float64(i % width), float64(i / width)})
		if i%width > 0 {
			t.join(i-1, i)
		}
		if i >= width {
			t.join(i-width, i)
		}
	}
}

// Field is the side of the square over which a radio mesh is scattered.
const Field = 1000

// scatter drops radios at random. Their range gives each about six neighbours, or more if that is what
// connects them all.
func (t *Topology) scatter(seed uint64) error {
	const neighbours = 6
	random := rand.New(rand.NewPCG(seed, Field))
	places := make([]Point, len(t.IDs))
	for i := range places {
		places[i] = Point{float64(random.IntN(Field)), float64(random.IntN(Field))}
	}
	usual := Field * math.Sqrt(neighbours/(math.Pi*float64(len(places))))
	return t.Place(places, math.Ceil(max(usual, widestGap(places))))
}

// Place replaces t's links by those between radios at the given places.
func (t *Topology) Place(places []Point, reach float64) error {
	t.Full, t.Edges, t.Positions, t.Range = false, nil, places, reach
	for a := range places {
		for b := a + 1; b < len(places); b++ {
			if places[a].Within(places[b], reach) {
				t.join(a, b)
			}
		}
		if len(t.Edges) > MaxEdges {
			return fmt.Errorf("the radios have more links than the limit of %d; shorten their range", MaxEdges)
		}
	}
	return nil
}

// widestGap is the longest edge of the minimum spanning tree, by Prim's method.
func widestGap(places []Point) float64 {
	type outsider struct {
		Point
		gap float64 // squared, to the tree
	}
	var outside []outsider
	for _, p := range places[1:] {
		outside = append(outside, outsider{p, math.Inf(1)})
	}
	widest, newest := 0.0, places[0]
	for len(outside) > 0 {
		nearest := 0
		for i := range outside {
			outside[i].gap = min(outside[i].gap, newest.squared(outside[i].Point))
			if outside[i].gap < outside[nearest].gap {
				nearest = i
			}
		}
		widest, newest = max(widest, outside[nearest].gap), outside[nearest].Point
		outside[nearest] = outside[len(outside)-1]
		outside = outside[:len(outside)-1]
	}
	return math.Sqrt(widest)
}
