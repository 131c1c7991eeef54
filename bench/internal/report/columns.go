package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/doyen/doyen/bench/internal/contender"
	"github.com/doyen/doyen/bench/internal/results"
)

// better is the direction in which a figure improves.
type better int

const (
	lower  better = -1
	higher better = 1
)

// column is one figure on which the contenders are compared.
type column struct {
	title    string
	decimals int
	better   better
	values   results.Table[float64] // rounded as shown, so that nobody wins by a hidden digit
}

func newColumn[T any](table results.Table[T], title string, decimals int, direction better, value func(T) float64) column {
	c := column{title, decimals, direction, results.Table[float64]{}}
	scale := math.Pow10(decimals)
	for name, row := range table {
		c.values[name] = math.Round(value(row)*scale) / scale
	}
	return c
}

// ahead lists the contenders that beat the named one.
func (c column) ahead(of string) (rivals []contender.Contender) {
	for _, rival := range contender.All() {
		if value, ok := c.values[rival.Name]; ok && better(cmp.Compare(value, c.values[of])) == c.better {
			rivals = append(rivals, rival)
		}
	}
	return rivals
}

// comparison sets columns side by side, with the best of each in bold.
func comparison(columns []column) string {
	var header []string
	for _, c := range columns {
		header = append(header, c.title)
	}
	return perContender(columns[0].values, header, func(name string, _ float64) (cells []string) {
		for _, c := range columns {
			cell := figure(c.values[name], c.decimals)
			if len(c.ahead(name)) == 0 {
				cell = "**" + cell + "**"
			}
			cells = append(cells, cell)
		}
		return cells
	})
}

// peerWins names, for every column, the peers that beat Doyen at its defaults in either mode.
func peerWins(columns []column) string {
	var rows [][]string
	for _, c := range columns {
		partition, majority := c.peersAhead("doyen"), c.peersAhead("doyen-majority")
		if partition+majority != "" {
			rows = append(rows, []string{c.title, partition, majority})
		}
	}
	return markdown([]string{"Figure", "Peers ahead of doyen", "Peers ahead of doyen-majority"}, rows)
}

func (c column) peersAhead(of string) string {
	if _, measured := c.values[of]; !measured {
		return ""
	}
	var names []string
	for _, peer := range slices.DeleteFunc(c.ahead(of), func(rival contender.Contender) bool { return rival.Program == contender.Doyen }) {
		names = append(names, peer.Name)
	}
	return strings.Join(names, ", ")
}

// faults names the ways of losing a leader.
var faults = []struct {
	name   string
	trials func(results.Failover) results.Trials
}{
	{"Frozen", func(f results.Failover) results.Trials { return f.Frozen }},
	{"Killed", func(f results.Failover) results.Trials { return f.Killed }},
	{"Stopped", func(f results.Failover) results.Trials { return f.Stopped }},
}

func failoverColumns(r *results.Results) (columns []column) {
	for _, fault := range faults {
		columns = append(columns, timeColumns(r.Failover, fault.name, fault.trials)...)
	}
	return columns
}

func pauseColumns(r *results.Results) []column {
	return []column{newColumn(r.Pause, "Longest pause survived", 1, higher, func(beats float64) float64 { return beats })}
}

func lossColumns(r *results.Results) []column {
	return []column{
		newColumn(r.Loss, "Promotions under loss", 0, lower, func(l results.Loss) float64 { return float64(l.Promotions) }),
		newColumn(r.Loss, "Time with one leader, %", 1, higher, func(l results.Loss) float64 { return l.SoleLeader }),
		newColumn(r.Loss, "Packets under loss", 2, lower, func(l results.Loss) float64 { return l.Packets }),
	}
}

// timeColumns are the median and the p95 of one kind of trial.
func timeColumns[T any](table results.Table[T], title string, trials func(T) results.Trials) []column {
	return []column{
		newColumn(table, title+", median", 2, lower, func(row T) float64 { return trials(row).Median() }),
		newColumn(table, title+", p95", 2, lower, func(row T) float64 { return trials(row).P95() }),
	}
}

func pairColumns(r *results.Results) []column {
	return append(timeColumns(r.Pair, "Pair, frozen", func(p results.Pair) results.Trials { return p.Frozen }),
		newColumn(r.Pair, "Pair, promotions under loss", 0, lower, func(p results.Pair) float64 { return float64(p.Loss.Promotions) }))
}

func lossyFailoverColumns(r *results.Results) []column {
	return append(timeColumns(r.LossyFailover, "Frozen under loss", func(l results.LossyFailover) results.Trials { return l.Frozen }),
		newColumn(r.LossyFailover, "Needless promotions", 0, lower, func(l results.LossyFailover) float64 { return float64(l.Promotions) }))
}

func narrowColumns(r *results.Results) []column {
	return []column{
		newColumn(r.Narrow, "Idle load, % of the link", 1, lower, func(n results.Narrow) float64 { return n.Load }),
		newColumn(r.Narrow, "Promotions from the outage", 0, lower, func(n results.Narrow) float64 { return float64(n.Promotions) }),
		newColumn(r.Narrow, "Back to one leader", 1, lower, func(n results.Narrow) float64 { return n.Leader }),
		newColumn(r.Narrow, "Back to idle traffic", 0, lower, func(n results.Narrow) float64 { return n.Idle }),
	}
}

func seatsColumns(r *results.Results) []column {
	return append(timeColumns(r.Seats, "Frozen holder", func(s results.Seats) results.Trials { return s.Frozen }),
		newColumn(r.Seats, "Idle packets with seats", 1, lower, func(s results.Seats) float64 { return s.Packets }))
}

func idleColumns(table results.Table[results.Idle]) []column {
	return []column{
		newColumn(table, "Idle packets", 2, lower, func(i results.Idle) float64 { return i.Packets }),
		newColumn(table, "Idle bytes", 0, lower, func(i results.Idle) float64 { return i.Bytes }),
		newColumn(table, "CPU, % of a core", 2, lower, func(i results.Idle) float64 { return i.CPU }),
		newColumn(table, "Resident MB", 1, lower, func(i results.Idle) float64 { return i.ResidentMB }),
		newColumn(table, "Private MB", 1, lower, func(i results.Idle) float64 { return i.PrivateMB }),
	}
}
