package stage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/web/film"
)

const (
	steadyBeats = 4  // an agreement has to last this long, which is more than any node's patience
	giveUpBeats = 30 // for an agreement, on a network without loss
)

// result is how an algorithm met a story's first fault.
type result struct {
	Algorithm doyen.Algorithm `json:"algorithm"`
	Outcome   string          `json:"outcome"` // elected, kept or failed
	Took      film.Time       `json:"took"`    // until the last election ended, or until the story gave up
	Packets   int             `json:"packets"`
}

// tell runs a story, on the present group if that has the setup and is unharmed. The error of a story
// that was stopped is its context's.
func (s *Stage) tell(ctx context.Context, st story, setup Setup) error {
	if st.fit != nil {
		setup = st.fit(setup)
	}
	if setup.Algorithm != doyen.Mesh {
		setup = setup.allLinked()
	}
	if setup != s.desk.Setup || s.take.touched {
		if err := s.restart(setup); err != nil {
			return err
		}
	}
	t := s.take
	s.caption(fmt.Sprintf("%s, with %s: first the group settles on a leader…", st.Title, setup.Algorithm))
	if !t.settles(ctx, 0) {
		return s.conclude(ctx, "The group has not agreed on a first leader, so the story cannot begin.")
	}
	leader, settled := t.islands()[0].Leader, true
	for i, act := range st.acts {
		s.caption(act.caption)
		var since bookmark
		t.since(&since)
		start := t.now()
		act.do(t, leader)
		if settled = t.settles(ctx, start); ctx.Err() != nil {
			return ctx.Err()
		}
		if i == 0 {
			entries, _, _ := t.since(&since)
			s.keep(t.measure(entries, start, settled))
		}
	}
	if !settled {
		return s.conclude(ctx, "The story is over, and the nodes still have no leader that they agree on.")
	}
	return s.conclude(ctx, "The story is over. Compare the algorithms on it, pick another, or click any node or link.")
}

func (s *Stage) conclude(ctx context.Context, caption string) error {
	s.caption(caption)
	return ctx.Err()
}

// compare tells a story on every algorithm, ending with the default, so that it stays on stage.
func (s *Stage) compare(ctx context.Context, st story, setup Setup) error {
	setup = setup.allLinked()
	setup.Mode, st.acts = doyen.Partition, st.acts[:1]
	for _, setup.Algorithm = range slices.Backward(algorithms) {
		if err := s.tell(ctx, st, setup); err != nil {
			return err
		}
	}
	return s.conclude(ctx, fmt.Sprintf("%s: the table has one run of each algorithm, on the same network.", st.Title))
}

// settles waits until every island that may have a leader has had one for a while after a fault.
func (t *take) settles(ctx context.Context, fault film.Time) bool {
	steady := steadyBeats * t.cast.Beat
	// Patience grows with loss, so the wait has to as well.
	limit := t.now() + film.Time(giveUpBeats+2*t.loss)*t.cast.Beat
	for {
		islands, now := t.islands(), t.now()
		islands = slices.DeleteFunc(islands, func(is film.Island) bool { return t.cast.Majority && 2*len(is.Members) <= t.setup.Size })
		unsettled := slices.ContainsFunc(islands, func(is film.Island) bool {
			return is.Leader == film.Nobody || now < max(is.Since, fault)+steady
		})
		if len(islands) > 0 && !unsettled {
			return true
		}
		if now > limit || sleep(ctx, time.Duration(t.cast.Beat)/8) != nil {
			return false
		}
	}
}

func (t *take) measure(entries []film.Entry, fault film.Time, settled bool) result {
	r := result{Algorithm: t.setup.Algorithm, Outcome: "kept"}
	if !settled {
		r.Outcome, r.Took = "failed", t.now()-fault
		return r
	}
	for _, e := range entries {
		if e.Election != nil && e.At > fault {
			r.Outcome, r.Took = "elected", e.At-fault
			for _, sent := range e.Election.Packets {
				r.Packets += sent
			}
		}
	}
	return r
}
