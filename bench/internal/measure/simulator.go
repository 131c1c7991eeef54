package measure

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"

	"golang.org/x/perf/benchfmt"

	"github.com/doyen/doyen/bench/internal/results"
)

// simulator runs the main module's own benchmarks, on one core.
func simulator(ctx context.Context, _ Plan, r *results.Results) error {
	out, err := exec.CommandContext(ctx, "go", "test", "-C", "..",
		"-run", "^$", "-bench", ".", "-cpu", "1", "./internal/lab/sim").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	r.Simulator = nil
	reader := benchfmt.NewReader(bytes.NewReader(out), "go test")
	for reader.Scan() {
		if line, ok := reader.Result().(*benchfmt.Result); ok {
			metrics := map[string]float64{}
			for _, value := range line.Values {
				metrics[value.Unit] = value.Value
			}
			r.Simulator = append(r.Simulator, results.Benchmark{Name: line.Name.String(), Metrics: metrics})
		}
	}
	return reader.Err()
}
