package health

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/doyen/doyen/internal/daemon/bounded"
	"github.com/doyen/doyen/internal/daemon/shell"
)

// maxOutput is how much of a failed script's output is quoted.
const maxOutput = 160

// Script is a probe that passes if the shell line exits 0 in time.
func Script(line string, timeout time.Duration) func(context.Context) error {
	var series shell.Series
	return func(ctx context.Context) error {
		var output head
		err := series.Run(ctx, line, shell.Inherited(), timeout, &output)
		if err == nil {
			return nil
		}
		if errors.Is(err, bounded.ErrStuck) {
			return fmt.Errorf("health check failed: %w, as on a hung disk", err)
		}
		if said := bytes.TrimSpace(output); len(said) > 0 {
			err = fmt.Errorf("%w: %q", err, said)
		}
		return fmt.Errorf("health check failed: %w", err)
	}
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxOutput-len(*h))]...)
	return len(p), nil
}
