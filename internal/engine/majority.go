package engine

import "github.com/doyen/doyen/internal/election"

// durableLease is a lease together with its side of the disk.
type durableLease interface {
	election.Lease
	// Write returns, once, state that must be stored, or nil. At most one write is outstanding.
	Write() []byte
	Stored(now Time, err error)
	Quorum(now Time) election.Quorum
}

func (c Config) resolveMajority() (Config, error) {
	if c.Majority {
		return c, &ConfigError{"Mode", "majority mode is not available; use partition"}
	}
	return c, nil
}

func newLease(Time, Config) (durableLease, error) {
	return nil, &ConfigError{"Mode", "majority mode is not available; use partition"}
}

// Stored reports how the write that [Output.Store] asked for ended. A nil error means that it is synced.
func (e *Engine) Stored(now Time, err error) {
	e.now = now
	e.lease.Stored(now, err)
	e.algorithm.Tick(now)
	e.observe()
}
