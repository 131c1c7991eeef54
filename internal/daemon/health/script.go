package health

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/doyen/doyen/internal/daemon/shell"
)

// maxOutput is how much of a failed script's output is quoted.
const maxOutput = 160

// Script is a probe that passes if the shell line exits 0 in time.
func Script(line string, timeout time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		var output head
		err := shell.Run(ctx, line, shell.Inherited(), timeout, &output)
		if err == nil {
			return nil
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
