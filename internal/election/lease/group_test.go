package lease

import (
	"flag"
	"time"
)

var seeds = flag.Int("seeds", 150, "how many schedules the hostile postman tries")

const beat = 100 * time.Millisecond

func names(n int) (ids []string) {
	for i := range n {
		ids = append(ids, string(rune('a'+i)))
	}
	return ids
}
