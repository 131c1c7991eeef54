package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Index is the page of a report's folder.
const Index = "report.html"

// CheckFolder accepts a folder that is new, is empty, or holds nothing but an earlier report, whose
// files have the given names. Hidden files do not count: file managers leave them everywhere.
func CheckFolder(dir string, names []string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w; name a folder", err)
	}
	ours := isOurs(filepath.Join(dir, Index))
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") && (!ours || !slices.Contains(names, e.Name())) {
			return fmt.Errorf("%s holds %q, which is not from an earlier report; name a new folder, or add --force to write there", dir, e.Name())
		}
	}
	return nil
}

// CheckPage accepts a file that is new, is empty, or is an earlier page, in a folder that exists.
func CheckPage(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("there is no folder %s; create it first", filepath.Dir(path))
		}
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a file, such as %s", path, filepath.Join(path, Index))
	case info.Size() > 0 && !isOurs(path):
		return fmt.Errorf("%s exists and is not an earlier report; name a new file, or add --force to replace it", path)
	}
	return nil
}

func isOurs(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close() //nolint:errcheck // only read
	head, err := io.ReadAll(io.LimitReader(f, 512))
	return err == nil && bytes.Contains(head, []byte(signature))
}

// File is one file of a report.
type File struct {
	Name    string
	Content []byte
}

// WriteFolder writes files into dir, which it creates if need be.
func WriteFolder(dir string, files []File) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, f := range files {
		if err := os.WriteFile(filepath.Join(dir, f.Name), f.Content, 0o666); err != nil {
			return err
		}
	}
	return nil
}
