package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/prometheus/procfs"

	"github.com/doyen/doyen/bench/internal/contender"
	"github.com/doyen/doyen/bench/internal/group"
	"github.com/doyen/doyen/bench/internal/measure"
	"github.com/doyen/doyen/bench/internal/results"
)

// measureAll builds the chosen contenders and runs the chosen measures into r.
func measureAll(ctx context.Context, o options, r *results.Results) (err error) {
	if len(o.measures) == 0 {
		return nil
	}
	if len(o.contenders) > 0 && os.Geteuid() != 0 {
		return errors.New("network namespaces need root; run this with sudo")
	}
	dir, err := os.MkdirTemp("", "doyen-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	plan := measure.Plan{Size: o.size}
	if plan.Entrants, err = build(ctx, o.contenders, dir); err != nil {
		return err
	}
	if r.Machine, err = describeMachine(); err != nil {
		return err
	}
	r.Settings = results.Table[results.Setting]{}
	for _, e := range plan.Entrants {
		r.Settings[e.Name] = results.Setting{Version: e.Version, Timers: e.Timers}
	}
	for _, m := range o.measures {
		log.Println("measuring", m.Name)
		failure := m.Run(ctx, plan, r)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", m.Name, failure))
		}
	}
	return err
}

func build(ctx context.Context, contenders []contender.Contender, dir string) (entrants []group.Entrant, err error) {
	built := map[*contender.Program]contender.Executable{}
	for _, c := range contenders {
		if _, ok := built[c.Program]; !ok {
			log.Println("preparing", c.Program.Name)
			if built[c.Program], err = c.Program.Build(ctx, dir); err != nil {
				return nil, err
			}
		}
		entrants = append(entrants, group.Entrant{Contender: c, Executable: built[c.Program]})
	}
	return entrants, nil
}

func describeMachine() (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	cpus, err := proc.CPUInfo()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d cores of %s, %s/%s, %s", runtime.NumCPU(), cpus[0].ModelName, runtime.GOOS, runtime.GOARCH, runtime.Version()), nil
}
