// Package fencing shows the other half of majority mode: a store that rejects stale tokens.
//
// A leader can check that it leads, freeze, and write a minute later. No election can stop that write,
// but the store that receives it can. In SQL the same check is one statement:
//
//	UPDATE jobs SET value = $1, token = $2 WHERE id = $3 AND token <= $2
package fencing

import (
	"errors"
	"sync"
)

// ErrStale means that a later leader has used the store.
var ErrStale = errors.New("the token is stale")

// Store holds one value. A real one keeps the highest token on disk, beside the value.
type Store struct {
	mu      sync.Mutex
	highest uint64
	value   string
}

// Write stores value, unless a token higher than the writer's has been seen.
func (s *Store) Write(token uint64, value string) error {
	// The check and the write are one step. With a gap between them, the race would only have moved.
	s.mu.Lock()
	defer s.mu.Unlock()
	if token < s.highest {
		return ErrStale
	}
	s.highest, s.value = token, value
	return nil
}

// Read returns the last value that was accepted.
func (s *Store) Read() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value
}
