package failover

import (
	"slices"

	"github.com/doyen/doyen/internal/lab/topology"
)

// islands divides nodes, or all nodes if that is nil, by two-way links that avoid dead. The largest
// comes first.
func islands(t *topology.Topology, nodes []int, dead int) [][]int {
	if nodes == nil {
		for i := range t.IDs {
			nodes = append(nodes, i)
		}
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(i int) bool { return i == dead })
	if t.Full {
		return [][]int{nodes}
	}
	neighbours := make([][]int, len(t.IDs))
	for _, e := range t.Edges {
		if e.AB > 0 && e.BA > 0 && e.A != dead && e.B != dead {
			neighbours[e.A], neighbours[e.B] = append(neighbours[e.A], e.B), append(neighbours[e.B], e.A)
		}
	}
	var found [][]int
	seen := make([]bool, len(t.IDs))
	for _, start := range nodes {
		if seen[start] {
			continue
		}
		seen[start] = true
		island := []int{start}
		for at := 0; at < len(island); at++ {
			for _, next := range neighbours[island[at]] {
				if !seen[next] {
					seen[next], island = true, append(island, next)
				}
			}
		}
		found = append(found, island)
	}
	slices.SortStableFunc(found, func(a, b []int) int { return len(b) - len(a) })
	return found
}

// Largest is the size of the piece of t that a trial measures.
func Largest(t *topology.Topology) int { return len(islands(t, nil, -1)[0]) }
