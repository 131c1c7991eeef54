package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/doyen/doyen"
)

// Survey is the answer to POST /v1/survey.
type Survey struct {
	Nodes      []string          `json:"nodes"`
	Links      []SurveyedLink    `json:"links"`
	Unmeasured map[string]string `json:"unmeasured"` // why, by id
	Listed     int               `json:"listed"`
}

// SurveyedLink is one direction of a link.
type SurveyedLink struct {
	From      string  `json:"from"`
	To        string  `json:"to"`
	Sent      int     `json:"sent"`
	Arrived   int     `json:"arrived"`
	RoundTrip float64 `json:"round_trip_seconds"`
}

// NewSurvey gives a survey its public form.
func NewSurvey(s doyen.Survey) Survey {
	out := Survey{Nodes: append([]string{}, s.Nodes...), Links: []SurveyedLink{}, Unmeasured: s.Unmeasured, Listed: s.Listed}
	for _, l := range s.Links {
		out.Links = append(out.Links, SurveyedLink{l.From, l.To, l.Sent, l.Arrived, l.RoundTrip.Seconds()})
	}
	return out
}

// Warnings say where the survey falls short.
func (s Survey) Warnings() (warnings []string) {
	for _, id := range slices.Sorted(maps.Keys(s.Unmeasured)) {
		warnings = append(warnings, fmt.Sprintf("the links of %s could not be measured: %s", Printable(id), Printable(s.Unmeasured[id])))
	}
	if found := len(s.Nodes) + len(s.Unmeasured); found < s.Listed {
		warnings = append(warnings, fmt.Sprintf("the settings list %d nodes, but only %d were found; the others never answered, so their links could not be measured", s.Listed, found))
	}
	return warnings
}

// Accuracy says how far the figures may be off: two standard errors, at the loss where those are greatest.
func (s Survey) Accuracy() string {
	fewest := slices.MinFunc(s.Links, func(a, b SurveyedLink) int { return a.Sent - b.Sent }).Sent
	return fmt.Sprintf("%d nodes, and at least %d probes each way on each link; 19 figures in 20 are right to within %.0f points",
		len(s.Nodes), fewest, math.Ceil(100/math.Sqrt(float64(fewest))))
}

// WriteEdgeList writes a map for doyen-lab, with a row for each pair of nodes. There must be a link.
func (s Survey) WriteEdgeList(w io.Writer) error {
	fmt.Fprintln(w, "# doyen survey:", s.Accuracy())
	for _, warning := range s.Warnings() {
		fmt.Fprintln(w, "# warning:", strings.ReplaceAll(warning, ",", "")) // so that a spreadsheet keeps it in one cell
	}
	links := map[[2]string]SurveyedLink{}
	for _, l := range s.Links {
		links[[2]string{l.From, l.To}] = l
	}
	rows := [][]string{{"source", "target", "tq_a", "tq_b", "delay_ms"}}
	for _, l := range s.Links {
		if l.From < l.To {
			rows = append(rows, []string{cell(l.From), cell(l.To), l.share(), links[[2]string{l.To, l.From}].share(), l.delay()})
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (l SurveyedLink) share() string {
	return strconv.FormatFloat(float64(l.Arrived)/float64(max(l.Sent, 1)), 'f', 3, 64)
}

func (l SurveyedLink) delay() string {
	if l.RoundTrip == 0 {
		return ""
	}
	return strconv.FormatFloat(l.RoundTrip*1000/2, 'f', 2, 64)
}

// cell keeps an id from being read as a formula, or its row as a comment.
func cell(id string) string {
	if strings.IndexAny(id, "=+-@#") == 0 {
		return "'" + Printable(id)
	}
	return Printable(id)
}
