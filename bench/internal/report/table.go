package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/doyen/doyen/bench/internal/contender"
	"github.com/doyen/doyen/bench/internal/results"
)

// markdown lays out a table. With no rows there is no table.
func markdown(header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	for _, row := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows) {
		text.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return text.String()
}

// perContender has a row for each contender in the table, in the usual order.
func perContender[T any](table results.Table[T], header []string, cells func(name string, row T) []string) string {
	var rows [][]string
	for _, c := range contender.All() {
		if row, ok := table[c.Name]; ok {
			rows = append(rows, append([]string{c.Name}, cells(c.Name, row)...))
		}
	}
	return markdown(append([]string{"Contender"}, header...), rows)
}

func figure(value float64, decimals int) string { return strconv.FormatFloat(value, 'f', decimals, 64) }
