package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/doyen/doyen/internal/lab/failover"
)

// Crossing is where one algorithm overtakes another: Below beats Above at From nodes, and loses to it at To.
type Crossing struct {
	Below string `json:"below"`
	Above string `json:"above"`
	From  int    `json:"from_nodes"`
	To    int    `json:"to_nodes"`
	// About is where their mean times meet, by interpolation, or zero if time did not decide.
	About int `json:"about_nodes,omitempty"`
}

func (r Row) reliable() bool { return r.Replaced == r.Trials }

func (r Row) steadier(other Row) bool { return r.FalseLeaders.Below(other.FalseLeaders) }

// beats asks first whether an algorithm works, then whether it keeps its leader, and only then how fast
// it is: one that gives its leader up at every lost packet also replaces a dead one quickly.
func (r Row) beats(other Row) bool {
	switch {
	case r.reliable() != other.reliable():
		return r.reliable()
	case !r.reliable():
		return r.Replaced > 0 && other.Replaced == 0
	case r.steadier(other) || other.steadier(r):
		return r.steadier(other)
	}
	return r.Failover.Below(other.Failover)
}

func (s Size) row(algorithm string) (Row, bool) {
	i := slices.IndexFunc(s.Rows, func(r Row) bool { return r.Algorithm == algorithm })
	if i < 0 {
		return Row{}, false
	}
	return s.Rows[i], true
}

func (c *Comparison) algorithms() (names []string) {
	for _, r := range c.Sizes[0].Rows {
		names = append(names, r.Algorithm)
	}
	return names
}

func (c *Comparison) judge() {
	for i := range c.Sizes {
		c.Sizes[i].pickBest()
	}
	for from, to := 0, 1; from < len(c.Sizes); to++ {
		if to == len(c.Sizes) || c.Sizes[to].verdict() != c.Sizes[from].verdict() {
			c.Verdict = append(c.Verdict, span(c.Sizes[from].Nodes, c.Sizes[to-1].Nodes)+": "+c.Sizes[from].verdict()+".")
			from = to
		}
	}
	c.Crossings = []Crossing{}
	names := c.algorithms()
	for i, a := range names {
		for _, b := range names[i+1:] {
			c.findCrossings(a, b)
		}
	}
	for _, x := range c.Crossings {
		c.Verdict = append(c.Verdict, x.String())
	}
	if len(c.Crossings) == 0 && len(c.Sizes) > 1 && len(names) > 1 {
		c.Verdict = append(c.Verdict, "The data show no crossing at these sizes.")
	}
}

func (s *Size) pickBest() {
	// Three can beat each other in a circle, so the best are those that are beaten least.
	s.Best = []string{}
	fewest := len(s.Rows)
	for _, r := range s.Rows {
		defeats := len(slices.DeleteFunc(slices.Clone(s.Rows), func(other Row) bool { return !other.beats(r) }))
		if r.Replaced == 0 || defeats > fewest {
			continue
		}
		if defeats < fewest {
			s.Best, fewest = s.Best[:0], defeats
		}
		s.Best = append(s.Best, r.Algorithm)
	}
	if len(s.Best) == 1 {
		s.Winner = s.Best[0]
	}
}

func (s Size) verdict() string {
	if len(s.Best) == 0 {
		return "no algorithm replaces its leader"
	}
	if s.Winner == "" {
		return "the data cannot tell " + titles(s.Best) + " apart"
	}
	winner, _ := s.row(s.Winner)
	var asFast []string
	rivals := 0
	for _, r := range s.Rows {
		if r.Algorithm != s.Winner && r.reliable() {
			rivals++
			if winner.steadier(r) && !winner.Failover.Below(r.Failover) {
				asFast = append(asFast, r.Algorithm)
			}
		}
	}
	name := failover.Title(s.Winner)
	switch {
	case !winner.reliable():
		return name + " alone ever replaces its leader, and not in every trial"
	case len(s.Rows) == 1:
		return name + " replaces its leader in every trial"
	case rivals == 0:
		return name + " wins, as no other replaces its leader in every trial"
	case len(asFast) > 0:
		return name + " wins by having fewer false leaders than " + titles(asFast) + ", not on time"
	}
	return name + " wins on failover time"
}

// findCrossings passes over sizes at which the data cannot tell the two apart.
func (c *Comparison) findCrossings(a, b string) {
	var ahead string // at the last size that told them apart
	var at int
	for i, size := range c.Sizes {
		winner, hasA := size.row(a)
		loser, hasB := size.row(b)
		if loser.beats(winner) {
			winner, loser = loser, winner
		}
		if !hasA || !hasB || !winner.beats(loser) {
			continue
		}
		if ahead == loser.Algorithm {
			x := Crossing{Below: ahead, Above: winner.Algorithm, From: c.Sizes[at].Nodes, To: size.Nodes}
			x.About = x.meeting(c.Sizes[at : i+1])
			c.Crossings = append(c.Crossings, x)
		}
		ahead, at = winner.Algorithm, i
	}
}

// meeting is the size at which the lines of the two mean times first cross, or zero.
func (x Crossing) meeting(sizes []Size) int {
	lastLead := 0.0
	for i, size := range sizes {
		below, _ := size.row(x.Below)
		above, _ := size.row(x.Above)
		if !below.reliable() || !above.reliable() || below.steadier(above) || above.steadier(below) {
			return 0
		}
		lead := above.Failover.Mean - below.Failover.Mean
		if lastLead > 0 && lead <= 0 {
			from := sizes[i-1].Nodes
			return from + int(math.Round(float64(size.Nodes-from)*lastLead/(lastLead-lead)))
		}
		lastLead = lead
	}
	return 0
}

func (x Crossing) String() string {
	text := fmt.Sprintf("%s overtakes %s between %d and %d nodes", failover.Title(x.Above), failover.Title(x.Below), x.From, x.To)
	if x.About > 0 && x.To > x.From+1 {
		text += fmt.Sprintf(", at about %d", x.About)
	}
	return text + "."
}

func span(from, to int) string {
	if from == to {
		return fmt.Sprintf("At %d nodes", from)
	}
	return fmt.Sprintf("From %d to %d nodes", from, to)
}

func titles(algorithms []string) string {
	var names []string
	for _, a := range algorithms {
		names = append(names, failover.Title(a))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
