// Package release builds the previous release from the repository's history, so that it can run beside
// this one. The tree keeps no copy of it, and none can drift from what users have.
package release

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/doyen/doyen/internal/lab/sim"
)

// Commit is the previous release.
const Commit = "827099c19c0020237a92730e1b72342fda6cc50b"

var (
	// ErrNoHistory says that the previous release cannot be built here.
	ErrNoHistory = errors.New("the previous release comes from git, so this needs Go and a clone of Doyen with its whole history as the working folder")
	// ErrNotLinked is the answer of any program but one from [BuildLab].
	ErrNotLinked = errors.New("this program was built without the previous release")
)

// previous is set by testdata/adapter.go, which only [BuildLab] compiles.
var previous sim.Release

// Previous is the engine of the previous release.
func Previous() (sim.Release, error) {
	if previous.New == nil {
		return previous, ErrNotLinked
	}
	return previous, nil
}

// BuildDaemon builds the previous release's doyen in dir, and returns its path.
func BuildDaemon(ctx context.Context, dir string) (string, error) {
	_, tree, err := extract(ctx, dir)
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "doyen-previous")
	_, err = run(ctx, tree, "go", "build", "-buildvcs=false", "-o", binary, "./cmd/doyen")
	return binary, err
}

const (
	module = "github.com/doyen/doyen/"
	// graft is where the previous release's packages appear, in place of internal.
	graft = "internal/lab/release/previous/"
)

// enginePackages are the previous release's engine, and all of the module that it imports.
var enginePackages = []string{"internal/codec", "internal/election", "internal/engine", "internal/wire"}

// BuildLab builds the working tree's doyen-lab in dir with both engines in it, and returns its path. An
// overlay adds the old packages without touching the tree.
func BuildLab(ctx context.Context, dir string) (string, error) {
	root, tree, err := extract(ctx, dir, enginePackages...)
	if err != nil {
		return "", err
	}
	here := filepath.Join(root, "internal", "lab", "release")
	overlay := map[string]string{filepath.Join(here, "adapter.go"): filepath.Join(here, "testdata", "adapter.go")}
	old := filepath.Join(tree, "internal")
	err = filepath.WalkDir(old, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		overlay[filepath.Join(root, graft, strings.TrimPrefix(path, old))] = path
		source, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(source, []byte(module+"internal/"), []byte(module+graft)), 0o600))
	})
	if err != nil {
		return "", err
	}
	description, _ := json.Marshal(struct{ Replace map[string]string }{overlay}) // strings always encode
	overlayFile, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "doyen-lab.exe")
	if err := os.WriteFile(overlayFile, description, 0o600); err != nil {
		return "", err
	}
	_, err = run(ctx, root, "go", "build", "-buildvcs=false", "-overlay", overlayFile, "-o", binary, "./cmd/doyen-lab")
	return binary, err
}

// extract unpacks some paths of the previous release, or all, into a new folder in dir. It also finds the
// top of the working tree.
func extract(ctx context.Context, dir string, paths ...string) (root, tree string, err error) {
	if root, err = Find(ctx); err != nil {
		return "", "", err
	}
	archive, tree := filepath.Join(dir, "previous.zip"), filepath.Join(dir, "previous")
	if _, err := run(ctx, root, "git", append([]string{"archive", "-0", "--output", archive, Commit}, paths...)...); err != nil {
		return "", "", err
	}
	files, err := zip.OpenReader(archive)
	if err != nil {
		return "", "", err
	}
	return root, tree, errors.Join(os.CopyFS(tree, files), files.Close())
}

// Find returns the top of the working tree, or [ErrNoHistory] unless its history has the previous release.
func Find(ctx context.Context) (root string, err error) {
	if _, err := run(ctx, "", "git", "cat-file", "-e", Commit); err != nil {
		return "", fmt.Errorf("%w (%w)", ErrNoHistory, err)
	}
	return run(ctx, "", "git", "rev-parse", "--show-toplevel")
}

func run(ctx context.Context, dir, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	text := strings.TrimSpace(string(out))
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", name, args[0], err, text)
	}
	return text, nil
}
