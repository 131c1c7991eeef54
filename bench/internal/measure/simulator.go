package measure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"

	"golang.org/x/perf/benchfmt"

	"github.com/doyen/doyen/bench/internal/results"
)

// simulator runs the main module's own benchmarks, on one core.
func simulator(ctx context.Context, _ Plan, r *results.Results) error {
	out, err := exec.CommandContext(ctx, "go", "test", "-C", "..", "./internal/lab/sim",
		"-run", "^$", "-bench", "FiveNodes|FullMesh", "-benchtime", "1x", "-cpu", "1").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	r.Simulator, err = readSimulator(out)
	return err
}

func readSimulator(output []byte) (*results.Simulator, error) {
	type key struct{ benchmark, unit string }
	metrics := map[key]float64{}
	reader := benchfmt.NewReader(bytes.NewReader(output), "go test")
	for reader.Scan() {
		if line, ok := reader.Result().(*benchfmt.Result); ok {
			for _, v := range line.Values {
				metrics[key{line.Name.String(), v.Unit}] = v.Value
			}
		}
	}
	err := reader.Err()
	// A renamed metric must not pass for zero, which would meet every target.
	metric := func(benchmark, unit string) float64 {
		value, ok := metrics[key{benchmark, unit}]
		if !ok {
			err = errors.Join(err, fmt.Errorf("no %s from Benchmark%s", unit, benchmark))
		}
		return value
	}

	s := &results.Simulator{Speed: metric("FiveNodes", "x-realtime")}
	for _, nodes := range []int{100, 1000, 10_000} {
		name := fmt.Sprint("FullMesh/", nodes)
		s.Meshes = append(s.Meshes, results.Mesh{
			Nodes:           nodes,
			Failover:        metric(name, "failover-beats"),
			FailoverPackets: metric(name, "failover-packets/node"),
			BusiestPackets:  metric(name, "busiest-packets/beat"),
			Seconds:         metric(name, "wall-s"),
			HeapMB:          megabytes(uint64(metric(name, "heap-B"))), // the reader turns MB into bytes
		})
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}
