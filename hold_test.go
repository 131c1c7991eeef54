package doyen_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
)

// At the default heartbeat.
const (
	seatBeat     = 500 * time.Millisecond
	preemptDelay = 20 * seatBeat
)

// site is a group whose work in seats takes a beat to drain, and fails the test if it overlaps with other work.
type site struct {
	*doyentest.Group
	t      *testing.T
	mu     sync.Mutex
	at     map[string]string // by seat, the node at work
	tokens map[string]uint64
	starts int
	split  bool // so two may hold one seat
}

func onSite(t *testing.T, ids string, test func(t *testing.T, s *site)) {
	for _, mode := range []doyen.Mode{doyen.Partition, doyen.Majority} {
		t.Run(string(mode), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newSite(t, doyen.Config{Mode: mode}, ids)) })
		})
	}
}

func newSite(t *testing.T, base doyen.Config, ids string) *site {
	group := doyentest.Start(t, doyentest.Configs(base, strings.Split(ids, "")...)...)
	return &site{Group: group, t: t, at: map[string]string{}, tokens: map[string]uint64{}}
}

func (s *site) offer(ids string, seats ...doyen.Seat) {
	for id := range strings.SplitSeq(ids, "") {
		node := s.Node(id)
		for _, seat := range seats {
			go func() { _ = node.Hold(context.Background(), seat, s.work(id, seat.Name)) }()
		}
	}
}

func (s *site) work(id, seat string) func(context.Context, doyen.Term) error {
	return func(ctx context.Context, term doyen.Term) error {
		s.mu.Lock()
		if other := s.at[seat]; other != "" && !s.split || term.Token != 0 && term.Token <= s.tokens[seat] {
			s.t.Errorf("%s takes %s with token %d, after %d, while %q works in it", id, seat, term.Token, s.tokens[seat], other)
		}
		s.at[seat], s.tokens[seat] = id, term.Token
		s.starts++
		s.mu.Unlock()
		<-ctx.Done()
		select {
		case <-time.After(seatBeat):
		case <-term.Lost():
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.at[seat] == id {
			delete(s.at, seat)
		}
		return nil
	}
}

// after lets time pass, and returns who then works where, and how often work started meanwhile.
func (s *site) after(d time.Duration) (at map[string]string, starts int) {
	s.mu.Lock()
	s.starts = 0
	s.mu.Unlock()
	time.Sleep(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.at), s.starts
}

func named(n int, pinned bool) (seats []doyen.Seat) {
	for i := range n {
		seats = append(seats, doyen.Seat{Name: fmt.Sprint("seat-", i), Pinned: pinned})
	}
	return seats
}

func TestThreeSeatsOnSevenNodesLandOnThree(t *testing.T) {
	onSite(t, "abcdefg", func(t *testing.T, s *site) {
		s.offer("abcdefg", named(3, true)...)
		at, starts := s.after(3 * preemptDelay)
		if holders := slices.Compact(slices.Sorted(maps.Values(at))); len(holders) != 3 || starts != 3 {
			t.Errorf("after %d starts the seats are at %v", starts, at)
		}
		for _, seat := range s.Node("a").Seats() {
			if seat.Holder != at[seat.Name] || seat.Token != s.tokens[seat.Name] {
				t.Errorf("a believes %+v, but the seats are at %v", seat, at)
			}
		}
	})
}

func TestANewcomerGetsOnlyWhatBalanceNeedsAndOnlyAfterTheDelay(t *testing.T) {
	for pinned, moves := range map[bool]int{false: 2, true: 0} {
		onSite(t, "abcd", func(t *testing.T, s *site) {
			s.offer("bcd", named(9, pinned)...)
			s.after(3 * preemptDelay)
			for range 5 { // it flaps
				s.Restart("a")
				s.offer("a", named(9, pinned)...)
				if at, starts := s.after(preemptDelay - seatBeat); starts != 0 {
					t.Fatalf("a node that flaps moves seats: %v", at)
				}
			}
			if at, starts := s.after(2 * preemptDelay); starts != moves || len(at) != 9 {
				t.Errorf("pinned %v: %d seats moved, to %v", pinned, starts, at)
			}
		})
	}
}

func TestASeatReturnsToItsPriorityAfterTheDelay(t *testing.T) {
	onSite(t, "abc", func(t *testing.T, s *site) {
		s.offer("a", doyen.Seat{Name: "web", Priority: 200})
		s.offer("bc", doyen.Seat{Name: "web"})
		if holder := s.AwaitHolder("web"); holder != "a" {
			t.Fatalf("%s holds it", holder)
		}
		s.Crash("a")
		standIn := s.AwaitHolder("web")
		s.Restart("a")
		s.offer("a", doyen.Seat{Name: "web", Priority: 200})
		if at, _ := s.after(preemptDelay - seatBeat); at["web"] != standIn {
			t.Errorf("before the delay it is at %v", at)
		}
		if at, starts := s.after(preemptDelay); at["web"] != "a" || starts != 1 {
			t.Errorf("after the delay it is at %v", at)
		}
		must(t, s.Node("a").SetSeat(doyen.Seat{Name: "web", Priority: doyen.ZeroPriority}))
		if at, starts := s.after(3 * seatBeat); at["web"] == "a" || starts != 1 {
			t.Errorf("with a lower priority it is at %v", at)
		}
	})
}

func TestAChangeOfLeaderRestartsNoWork(t *testing.T) {
	onSite(t, "abcde", func(t *testing.T, s *site) {
		s.offer("abc", named(6, false)...)
		before, _ := s.after(3 * preemptDelay)
		s.Crash(s.AwaitLeader())
		s.AwaitLeader()
		must(t, s.Node("a").AskToResign(t.Context(), "b"))
		if at, _ := s.after(3 * preemptDelay); !maps.Equal(at, before) || s.AwaitLeader() != "b" {
			t.Errorf("the seats went from %v to %v, under %s", before, at, s.AwaitLeader())
		}
	})
}

func TestWorkInASeatRunsOnceAtATimeThoughTheSeatIsLostAndWonAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, node := newSite(t, doyen.Config{Mode: doyen.Majority}, "abc"), "a"
		causes, proceed := make(chan error, 2), make(chan struct{})
		go func() {
			_ = s.Node(node).Hold(t.Context(), doyen.Seat{Name: "cron"}, func(ctx context.Context, _ doyen.Term) error {
				<-ctx.Done()
				causes <- context.Cause(ctx)
				<-proceed
				return nil
			})
		}()
		s.AwaitHolder("cron")
		s.Split([]string{node})
		if cause := <-causes; !errors.Is(cause, doyen.ErrLost) {
			t.Errorf("the cause is %v", cause)
		}
		s.Heal()
		time.Sleep(3 * preemptDelay)
		if seat := s.Node(node).Seats()[0]; seat.Holder != "" || !strings.Contains(seat.Why, "still ending its work") {
			t.Errorf("while the old work runs, the seat is %+v", seat)
		}
		close(proceed)
		s.AwaitHolder("cron")
	})
}

func TestEachIslandFillsItsSeatsAndAMergeLeavesOneHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, doyen.Config{}, "abcd")
		s.split = true
		s.offer("abcd", doyen.Seat{Name: "map"})
		s.AwaitHolder("map")
		s.Split([]string{"a", "b"})
		west, east := s.AwaitHolder("map", "a", "b"), s.AwaitHolder("map", "c", "d")
		s.Heal()
		if _, starts := s.after(preemptDelay); starts != 0 || !slices.Contains([]string{west, east}, s.AwaitHolder("map")) {
			t.Errorf("%s and %s held it, and now %s does", west, east, s.AwaitHolder("map"))
		}
	})
}

func TestSeatsAreKeptOverSlowAndLossyLinks(t *testing.T) {
	onSite(t, "abcde", func(t *testing.T, s *site) {
		s.SetLoss(0.2)
		s.SetDelay(seatBeat / 10)
		s.offer("abcde", named(10, false)...)
		s.after(5 * preemptDelay)
		if at, starts := s.after(10 * preemptDelay); len(at) != 10 || starts != 0 {
			t.Errorf("after %d more starts the seats are at %v", starts, at)
		}
		peers := s.Node(s.AwaitLeader()).Status().Peers
		if !slices.ContainsFunc(peers, func(p doyen.Peer) bool { return p.LossIn > 0.05 && p.RoundTrip >= seatBeat/5 }) {
			t.Errorf("the links are %+v", peers)
		}
	})
}

func TestHoldReturnsAsLeadDoesAndPassesTheSeatOn(t *testing.T) {
	onSite(t, "abc", func(t *testing.T, s *site) {
		failure := errors.New("the disk is full")
		err := s.Node("a").Hold(t.Context(), doyen.Seat{Name: "job"}, func(context.Context, doyen.Term) error {
			s.offer("b", doyen.Seat{Name: "job"})
			return failure
		})
		if holder := s.AwaitHolder("job"); !errors.Is(err, failure) || holder != "b" {
			t.Errorf("Hold gave %v, and %s holds the seat", err, holder)
		}
		node := s.Node("c")
		time.AfterFunc(seatBeat, func() { _ = node.Close() })
		if err := node.Hold(t.Context(), doyen.Seat{Name: "job"}, nil); !errors.Is(err, doyen.ErrClosed) {
			t.Errorf("on a node that closes, Hold gave %v", err)
		}
	})
}

func TestACrashIsALoss(t *testing.T) {
	onSite(t, "a", func(t *testing.T, s *site) {
		ended, node := 0, s.Node("a")
		work := func(ctx context.Context, term doyen.Term) error {
			if <-ctx.Done(); !errors.Is(context.Cause(ctx), doyen.ErrLost) || term.Held() {
				t.Errorf("the cause is %v, and Held is %v", context.Cause(ctx), term.Held())
			}
			time.Sleep(time.Hour)
			s.mu.Lock()
			defer s.mu.Unlock()
			ended++
			return nil
		}
		go func() { _ = node.Lead(t.Context(), work) }()
		go func() { _ = node.Hold(t.Context(), doyen.Seat{Name: "job"}, work) }()
		s.AwaitHolder("job")
		synctest.Wait()
		if s.Crash("a"); ended != 2 {
			t.Errorf("Crash returned when %d of 2 had ended", ended)
		}
	})
}

func TestBadSeatsAreRefusedWithTheFix(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mesh, bully := newSite(t, doyen.Config{}, "ab"), newSite(t, doyen.Config{Algorithm: doyen.Bully}, "a")
		mesh.offer("a", named(1024, false)...)
		mesh.AwaitHolder("seat-1023")
		for _, c := range []struct {
			site *site
			seat doyen.Seat
			fix  string
		}{
			{mesh, doyen.Seat{}, "give one"},
			{mesh, doyen.Seat{Name: "a,b"}, "remove it"},
			{mesh, doyen.Seat{Name: strings.Repeat("x", 65)}, "shorten it"},
			{mesh, doyen.Seat{Name: "web", Priority: -1}, "use 0 to"},
			{mesh, doyen.Seat{Name: "one-too-many"}, "use a second group"},
			{bully, doyen.Seat{Name: "web"}, "use the mesh algorithm"},
		} {
			err := c.site.Node("a").Hold(t.Context(), c.seat, nil)
			if config, ok := errors.AsType[*doyen.ConfigError](err); !ok || !strings.Contains(config.Problem, c.fix) {
				t.Errorf("%+v gives %v", c.seat, err)
			}
		}
		mesh.offer("b", doyen.Seat{Name: "one-too-many"})
		at, starts := mesh.after(preemptDelay)
		if status := mesh.Node("b").Status(); len(at) != 1024 || starts != 0 || status.Leader == "" || !strings.Contains(status.Problem, "more than 1024 seats") {
			t.Errorf("%d seats are held, and the status is %+v", len(at), status)
		}
	})
}

func TestEveryNodeListsAndWatchesTheMembers(t *testing.T) {
	onSite(t, "abcd", func(t *testing.T, s *site) {
		s.Cut("a", "d")
		s.Cut("d", "a")
		s.offer("bc", doyen.Seat{Name: "web"})
		s.after(2 * preemptDelay)
		node := s.Node("a")
		if members := node.Members(); len(members) != 4 || members[0].Hops != 2 || members[3].Hops != 0 || members[1].Release == "" {
			t.Fatalf("the members are %+v", members)
		}
		members, seats := node.WatchMembers(t.Context()), node.WatchSeats(t.Context())
		expect := func(change doyen.Change, id string) doyen.Member {
			t.Helper()
			for e := range members {
				if e.Change == change && e.ID == id {
					return e.Member
				}
			}
			panic("the watch has ended")
		}
		expect(doyen.Joined, "d")
		must(t, s.Node("d").SetMeta("10.0.0.4"))
		if m := expect(doyen.Updated, "d"); m.Meta != "10.0.0.4" {
			t.Errorf("d is %+v", m)
		}
		first := (<-seats).Holder
		must(t, s.Node(first).SetStandby(true))
		if m := expect(doyen.Updated, first); m.Eligible || !m.Standby || m.Why == "" {
			t.Errorf("on standby it is %+v", m)
		}
		for e := range seats {
			if e.Holder != "" && e.Holder != first {
				break
			}
		}
		s.Stop(first)
		expect(doyen.Left, first)
		if time.Sleep(preemptDelay); node.State().Meta != "10.0.0.4" {
			t.Errorf("the state is %+v", node.State())
		}
	})
}

func TestASeatOutlivesTheLeaderThoughAnOutageHasTaughtPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const beat = 100 * time.Millisecond
		g := doyentest.Start(t, doyentest.Configs(doyen.Config{Mode: doyen.Majority, Heartbeat: beat}, "a", "b", "c")...)
		leader, holder := g.AwaitLeader(), g.Node("b")
		go func() {
			_ = holder.Hold(t.Context(), doyen.Seat{Name: "job"}, func(ctx context.Context, _ doyen.Term) error { <-ctx.Done(); return nil })
		}()
		g.AwaitHolder("job")
		for range 2 {
			g.Split([]string{"b"})
			time.Sleep(5 * beat)
			g.Heal()
			time.Sleep(20 * beat)
		}
		before := holder.Seats()[0]
		g.Crash(leader)
		time.Sleep(40 * beat)
		if after := holder.Seats()[0]; after != before || after.Holder != "b" {
			t.Errorf("the seat was %+v, and is %+v", before, after)
		}
	})
}

func TestTheFirstOfferInAGroupRaisesNoProblem(t *testing.T) {
	onSite(t, "abc", func(t *testing.T, s *site) {
		time.Sleep(100 * seatBeat)
		s.offer("a", doyen.Seat{Name: "job"})
		synctest.Wait()
		if problem, why := s.Node("a").Status().Problem, s.Node("a").Seats()[0].Why; problem != "" || !strings.Contains(why, "on its way") {
			t.Errorf("the problem is %q, and the seat is empty because %s", problem, why)
		}
	})
}
