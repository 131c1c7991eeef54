package hook

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/doyen/doyen/internal/daemon/shell"
)

func TestSlowHookRunsAloneAndEndsOnTheTruth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []string
		r := Start(func(s shell.State) {
			calls = append(calls, "begin "+s.Leader)
			time.Sleep(3 * time.Second)
			calls = append(calls, "end "+s.Leader)
		})
		began := time.Now()
		for _, leader := range []string{"a", "b", "c", "d"} {
			r.Set(shell.State{Role: "follower", Leader: leader})
			time.Sleep(100 * time.Millisecond)
		}
		if took := time.Since(began); took != 400*time.Millisecond {
			t.Errorf("Set waited for the hook: %v", took)
		}
		r.Close()
		if want := []string{"begin a", "end a", "begin d", "end d"}; !slices.Equal(calls, want) {
			t.Errorf("calls %q, want %q", calls, want)
		}
	})
}

func TestOnlyAChangeRunsTheHook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tokens []uint64
		r := Start(func(s shell.State) { tokens = append(tokens, s.Token) })
		for term, token := range []uint64{1, 1, 2} {
			r.Set(shell.State{Role: "leader", Leader: "a", Term: uint64(term), Token: token})
			synctest.Wait()
		}
		r.Close()
		if !slices.Equal(tokens, []uint64{1, 2}) {
			t.Errorf("ran for tokens %v, want 1 and 2", tokens)
		}
	})
}
