package report

import "github.com/doyen/doyen/bench/internal/results"

func simulator([]results.Benchmark) string { return "" }
