package main

import (
	"os"
	"testing"

	"github.com/doyen/doyen/bench/internal/report"
	"github.com/doyen/doyen/bench/internal/results"
)

func TestThePageShowsTheSavedResults(t *testing.T) {
	r, err := results.Load(resultsFile)
	if err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(pageFile)
	if err != nil {
		t.Fatal(err)
	}
	want, err := report.Fill(string(page), report.Sections(r))
	if err != nil {
		t.Fatal(err)
	}
	if string(page) != want {
		t.Errorf("%s differs from %s; redraw it with: go run -C bench . -publish -measures=", pageFile, resultsFile)
	}
}
