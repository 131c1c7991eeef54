package topology

import (
	"slices"
	"strconv"
)

// isMatrix spots an adjacency matrix, which might otherwise pass for links between nodes named 0 and 1. It is a
// square of cells whose first row and first column are alike, or a large one with zeros on its diagonal.
func isMatrix(rows []row) bool {
	const widestList = 5 // columns of an edge list with no header
	n := len(rows)
	if n < 3 || slices.ContainsFunc(rows, func(r row) bool { return len(r.cells) != n }) {
		return false
	}
	mirrored, hollow := true, true
	for i, r := range rows {
		diagonal, err := strconv.ParseFloat(r.cells[i], 64)
		mirrored = mirrored && r.cells[0] == rows[0].cells[i]
		hollow = hollow && (err == nil && diagonal == 0 || i == 0 && r.cells[0] == "")
	}
	return mirrored && (hollow || rows[0].cells[0] == "") || hollow && n > widestList
}
