package check

// Cause is why a leader's reign may end.
type Cause int

// The causes. Causes is how many there are.
const (
	Crash       Cause = iota
	Stop              // a planned one
	Resignation       // or a failed health check
	Preemption
	Pause        // it was frozen for as long as its followers' patience
	LargerIsland // it met a leader of its own tier that P5 puts first
	HigherTier   // it met one, and the link held
	TooFew       // it lost its majority, or its island fell below the minimum
	Causes
)

func (c Cause) String() string {
	return [Causes]string{
		"crash", "planned stop", "resignation", "preemption", "pause", "merge within a tier",
		"merge into a higher tier", "too few nodes",
	}[c]
}

// Tally counts what happened in a run, so that a clean result can be told from an empty one.
type Tally struct {
	Elections    int // times that a node began to lead
	Rivals       int // those of them beside a leader that still had a path to the node, while relays were changing
	Merges       int // times that a leader gave way to another
	MergedEvents int
	Excused      [Causes]int // reigns that ended for a cause that the promises allow
}

// Add adds other's counts to t.
func (t *Tally) Add(other Tally) {
	t.Elections += other.Elections
	t.Rivals += other.Rivals
	t.Merges += other.Merges
	t.MergedEvents += other.MergedEvents
	for cause, count := range other.Excused {
		t.Excused[cause] += count
	}
}
