package contender

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Program is an executable that one or more contenders share.
type Program struct {
	Name    string
	Dialect Dialect

	module  string // folder of its Go module, from bench/; empty for a program on the PATH
	pkg     string
	library string // the module whose version counts, if the program only wraps it
}

// Executable is a program that is ready to run.
type Executable struct{ Path, Version string }

// Build compiles the program into dir, or finds it on the PATH. The working directory must be bench/.
func (p *Program) Build(ctx context.Context, dir string) (Executable, error) {
	if p.module == "" {
		return p.find(ctx)
	}
	path := filepath.Join(dir, p.Name)
	build := exec.CommandContext(ctx, "go", "build", "-C", p.module, "-o", path, p.pkg)
	build.Env = append(build.Environ(), "CGO_ENABLED=0") // as Doyen and etcd are released
	if out, err := build.CombinedOutput(); err != nil {
		return Executable{}, fmt.Errorf("building %s: %w\n%s", p.Name, err, out)
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return Executable{}, err
	}
	for _, module := range append(info.Deps, &info.Main) {
		if module.Path == p.library {
			return Executable{path, module.Version}, nil
		}
	}
	return Executable{path, "this tree"}, nil
}

func (p *Program) find(ctx context.Context) (Executable, error) {
	out, err := exec.CommandContext(ctx, p.Name, "--version").CombinedOutput()
	words := strings.Fields(string(out))
	if err != nil || len(words) < 2 {
		return Executable{}, fmt.Errorf("%s does not run (%w); install it, or leave it out of -contenders", p.Name, err)
	}
	return Executable{p.Name, words[1]}, nil
}
