package mesh

import "github.com/doyen/doyen/internal/election"

const (
	// maxWitnessWindow bounds the unanswered probes to a witness, beyond the first.
	maxWitnessWindow = 3
	// roundsPerMiss makes a verdict after any number of misses less than twice as likely to be wrong as
	// one after none, up to 50% loss: (1 - 0.75^9)^-8 < 2.
	roundsPerMiss = 8
)

// witness is a fellow as near the leader as this node, so it has not merely lost the beat to this one.
// Loss that has only just begun is in no estimate yet, but it shows as probes that this live peer misses.
type witness struct {
	id                        string
	pending, answered, missed int
	askedAt                   election.Time
}

// witnessAnswers is how many answers confirm the silence.
func (n *node) witnessAnswers() int { return n.leastRounds() * 4 / 5 }

func (n *node) questionWitness(link election.Link) {
	w := &n.suspicion.witness
	if n.now-w.askedAt > allowance(n.net.Link(w.id))+n.roundGap(link) {
		w.missed, w.pending = w.missed+w.pending, 0
	}
	useful := w.answered+w.pending < n.witnessAnswers() && w.missed*roundsPerMiss < unconfirmedRounds
	if useful && w.pending <= min(n.roundsInFlight(link), maxWitnessWindow) {
		w.pending, w.askedAt = w.pending+1, n.now
		n.send(w.id, kindProbe, n.asking()|flagWitness)
	}
}

// roundsByWitness is how many rounds rule out sudden loss. With no witness, it assumes the worst.
func (n *node) roundsByWitness() int {
	w := &n.suspicion.witness
	if w.answered < n.witnessAnswers() {
		return unconfirmedRounds
	}
	return min(n.leastRounds()+w.missed*roundsPerMiss, unconfirmedRounds)
}
