// Package timeline answers questions about who claimed to lead, and when.
package timeline

import (
	"maps"
	"slices"
	"time"
)

// Report is what one node said of itself at one instant. A node's death is a report that it does not lead.
type Report struct {
	At      time.Time
	Node    int
	Leading bool
	Follows string // the leader's name, from contenders that give it
}

// Timeline is a group's reports, oldest first.
type Timeline []Report

// changes keeps the reports that start or end a claim to lead.
func (t Timeline) changes() (changes Timeline) {
	leading := map[int]bool{}
	for _, report := range t {
		if report.Leading != leading[report.Node] {
			leading[report.Node] = report.Leading
			changes = append(changes, report)
		}
	}
	return changes
}

// Leaders lists the nodes that claim to lead at an instant, in order.
func (t Timeline) Leaders(at time.Time) []int {
	leading := map[int]bool{}
	for _, change := range t.changes() {
		switch {
		case change.At.After(at):
		case change.Leading:
			leading[change.Node] = true
		default:
			delete(leading, change.Node)
		}
	}
	return slices.Sorted(maps.Keys(leading))
}

// Changes lists the claims that started or ended after an instant.
func (t Timeline) Changes(after time.Time) Timeline {
	return slices.DeleteFunc(t.changes(), func(r Report) bool { return !r.At.After(after) })
}

// Promotions lists the claims that started after an instant.
func (t Timeline) Promotions(after time.Time) Timeline {
	return slices.DeleteFunc(t.Changes(after), func(r Report) bool { return !r.Leading })
}

// SoleLeader is the share of a period in which exactly one node claimed to lead.
func (t Timeline) SoleLeader(from, to time.Time) float64 {
	var sole time.Duration
	start := from
	for _, edge := range append(t.Changes(from), Report{At: to}) {
		end := slices.MinFunc([]time.Time{edge.At, to}, time.Time.Compare)
		if len(t.Leaders(start)) == 1 {
			sole += end.Sub(start)
		}
		start = end
	}
	return float64(sole) / float64(to.Sub(from))
}

// Reign finds the first period after an instant in which one node led alone for as long as asked, and gives its start.
// The timeline is known until now.
func (t Timeline) Reign(after, now time.Time, lasts time.Duration) (start time.Time, ok bool) {
	start = after
	for _, edge := range append(t.Changes(after), Report{At: now}) {
		if edge.At.Sub(start) >= lasts && len(t.Leaders(start)) == 1 {
			return start, true
		}
		start = edge.At
	}
	return time.Time{}, false
}

// Without leaves out what one node said.
func (t Timeline) Without(node int) Timeline {
	return slices.DeleteFunc(slices.Clone(t), func(r Report) bool { return r.Node == node })
}

// Agreed is the first instant after the given one at which so many nodes named the same leader.
func (t Timeline) Agreed(after time.Time, nodes int) (at time.Time, ok bool) {
	follows, followers := map[int]string{}, map[string]int{}
	for _, report := range t {
		if !report.At.After(after) {
			continue
		}
		if old, spoke := follows[report.Node]; spoke {
			followers[old]--
		}
		follows[report.Node] = report.Follows
		followers[report.Follows]++
		if report.Follows != "" && followers[report.Follows] == nodes {
			return report.At, true
		}
	}
	return time.Time{}, false
}
