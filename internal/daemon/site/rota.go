package site

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/doyen/doyen/internal/daemon/config"
	"github.com/doyen/doyen/internal/daemon/duty"
)

// rota runs the seats' duties. One that shares its seat or an address with an earlier one waits for that to
// end, whether it replaces it in a reload or is the next in line for a lock.
type rota struct {
	serve func(context.Context, *duty.Duty)

	used     context.Context // ends with the first turn, or when the rota closes
	markUsed context.CancelFunc

	mu     sync.Mutex
	turns  []*turn // that have not ended, oldest first
	file   map[string]listing
	closed bool
}

// listing is a seat of the file.
type listing struct {
	seat *config.Seat
	turn *turn // nil on a witness
}

type turn struct {
	duty *duty.Duty
	end  context.CancelCauseFunc // with the reason to give
	done chan struct{}
}

func newRota(serve func(context.Context, *duty.Duty)) *rota {
	r := &rota{serve: serve}
	r.used, r.markUsed = context.WithCancel(context.Background())
	return r
}

// add gives a duty its turn, unless the rota is closed.
func (r *rota) add(d *duty.Duty) (*turn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, duty.ErrEnded
	}
	return r.start(d), nil
}

func (r *rota) start(d *duty.Duty) *turn {
	ctx, end := context.WithCancelCause(context.Background())
	t := &turn{d, end, make(chan struct{})}
	earlier := slices.DeleteFunc(slices.Clone(r.turns), func(other *turn) bool { return !d.Overlaps(other.duty) })
	r.turns = append(r.turns, t)
	r.markUsed()
	go func() {
		defer close(t.done)
		for _, other := range earlier {
			select {
			case <-other.done:
			case <-ctx.Done(): // later turns wait for the earlier ones themselves
			}
		}
		r.serve(ctx, d)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.turns = slices.DeleteFunc(r.turns, func(other *turn) bool { return other == t })
	}()
	return t
}

func (r *rota) configure(seats []*config.Seat, duties map[string]*duty.Duty) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	old := r.file
	r.file = map[string]listing{}
	for _, seat := range seats {
		now := listing{seat: seat}
		if was := old[seat.Name]; was.turn != nil && reflect.DeepEqual(was.seat.Work, seat.Work) && was.seat.LastResort == seat.LastResort {
			now.turn = was.turn
			now.turn.duty.SetOffer(duties[seat.Name].Plan().Seat)
			delete(old, seat.Name)
		} else if d := duties[seat.Name]; d != nil {
			now.turn = r.start(d)
		}
		r.file[seat.Name] = now
	}
	for _, was := range old {
		if was.turn != nil {
			was.turn.end(errors.New("a reload has changed or removed the seat"))
		}
	}
}

// listed returns the seats of the file with their duties, which on a witness are nil.
func (r *rota) listed() map[string]*duty.Duty {
	r.mu.Lock()
	defer r.mu.Unlock()
	duties := make(map[string]*duty.Duty, len(r.file))
	for name, l := range r.file {
		if duties[name] = nil; l.turn != nil {
			duties[name] = l.turn.duty
		}
	}
	return duties
}

func (r *rota) duties() (all []*duty.Duty) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.turns {
		all = append(all, t.duty)
	}
	return all
}

// working reports that some seat's work has begun and not ended.
func (r *rota) working() bool { return slices.ContainsFunc(r.duties(), (*duty.Duty).Working) }

// holding returns the duty that is at work in a seat, or nil. A reload may have taken it out of the file.
func (r *rota) holding(seat string) *duty.Duty {
	for _, d := range r.duties() {
		if d.Plan().Seat.Name == seat && d.Working() {
			return d
		}
	}
	return nil
}

// close ends every turn, and waits for it.
func (r *rota) close() {
	r.mu.Lock()
	r.closed = true
	r.markUsed()
	turns := slices.Clone(r.turns)
	r.mu.Unlock()
	for _, t := range turns {
		t.end(errors.New("it is stopping"))
	}
	for _, t := range turns {
		<-t.done
	}
}

func (r *rota) isClosed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closed
}
