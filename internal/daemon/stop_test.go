package daemon

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/doyen/doyen/internal/daemon/bounded"
	"github.com/doyen/doyen/internal/daemon/config"
)

func TestAStopThatHangsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &daemon{stopping: make(chan time.Duration, 1)}
		result := make(chan error)
		defer close(result)
		time.AfterFunc(time.Hour, func() { d.stopping <- time.Minute })
		began := time.Now()
		if err := d.awaitEnd(t.Context(), result); !errors.Is(err, bounded.ErrStuck) || time.Since(began) != time.Hour+time.Minute {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestAReloadThatHangsFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := make(chan error)
		d := &daemon{Options: Options{Reload: func() (*config.Settings, error) { return nil, <-never }}}
		if err := d.reload(); !errors.Is(err, bounded.ErrStuck) {
			t.Errorf("got %v", err)
		}
		never <- errors.New("too late")
	})
}
