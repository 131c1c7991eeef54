package sim

import (
	"math/rand/v2"
	"time"
)

// random is the run's only source of chance.
type random struct {
	*rand.Rand
	salt uint64
}

func newRandom(seed uint64) random {
	r := rand.New(rand.NewPCG(seed, mix(seed)))
	return random{r, r.Uint64()}
}

func (r random) chance(p float64) bool { return p > 0 && r.Float64() < p }

func (r random) upTo(d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d) + 1)) }

// noise is a random word that is fixed for one direction of one link and one index. It gives links a
// memory without a table of all pairs.
func (r random) noise(from, to int, index int64) uint64 {
	return mix(mix(r.salt^uint64(from)<<32^uint64(to)) + uint64(index))
}

// jitter wanders between zero and most. It falls more slowly than time passes, so it never lets one
// packet overtake another.
func (r random) jitter(from, to int, now Time, most time.Duration) time.Duration {
	const bits = 16
	knot, past := int64(now/most), now%most
	left, right := r.noise(from, to, knot)>>(64-bits), r.noise(from, to, knot+1)>>(64-bits)
	return (time.Duration(left)*(most-past) + time.Duration(right)*past) >> bits
}

// faded cuts time into spans of the given length, and is true throughout that share of them.
func (r random) faded(from, to int, now Time, span time.Duration, share float64) bool {
	phase := time.Duration(r.noise(from, to, -1) % uint64(span))
	return float64(r.noise(from, to, -2-int64((now+phase)/span))>>11) < share*(1<<53)
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
