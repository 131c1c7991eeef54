package bounded

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStuckCallIsGivenUpAndNoneQueuesBehindIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var series Series
		expect := func(takes time.Duration, want error, wait time.Duration) {
			t.Helper()
			began := time.Now()
			err := series.Do(time.Second, func() error {
				time.Sleep(takes)
				return io.EOF
			})
			if !errors.Is(err, want) || time.Since(began) != wait {
				t.Errorf("got %v after %v, want %v after %v", err, time.Since(began), want, wait)
			}
		}
		expect(time.Millisecond, io.EOF, time.Millisecond)
		expect(time.Minute, ErrStuck, time.Second)
		expect(0, ErrStuck, 0)
		time.Sleep(time.Minute)
		expect(0, io.EOF, 0)
	})
}
