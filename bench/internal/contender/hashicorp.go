package contender

import (
	"fmt"
	"time"
)

var (
	raftProgram       = wrapper("raft")
	memberlistProgram = wrapper("memberlist")
)

// wrapper is a program in peers/ around the HashiCorp library of the same name.
func wrapper(name string) *Program {
	return &Program{
		Name: name, module: ".", pkg: "./peers/" + name, library: "github.com/hashicorp/" + name,
		Dialect: dialect(`^leader$`, `^(?:follower|candidate)$`, `^(?:leader|follower)$`),
	}
}

func wrapperArgs(flags ...string) func(Seat) ([]string, error) {
	return func(s Seat) ([]string, error) {
		address := func(i int) string { return s.address(i, 7000) }
		return append([]string{"-self", address(s.Index), "-peers", s.list(address)}, flags...), nil
	}
}

// raft has no heartbeat setting: it beats at random between a tenth and a fifth of its timeout.
func raft(name string, timeout time.Duration) Contender {
	timers := fmt.Sprintf("hashicorp/raft, timeouts of %v, so a heartbeat every %v to %v", timeout, timeout/10, timeout/5)
	return Contender{name, timers, raftProgram, wrapperArgs("-timeout", timeout.String())}
}

func memberlist(name string, suspicion int) Contender {
	timers := fmt.Sprintf("highest live name leads, a probe every %v, `SuspicionMult` %d", Beat, suspicion)
	return Contender{name, timers, memberlistProgram, wrapperArgs("-beat", Beat.String(), "-suspicion", fmt.Sprint(suspicion))}
}
