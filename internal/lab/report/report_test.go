package report

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAnEarlierReportIsReplaced(t *testing.T) {
	page, err := Render(`{{define "title"}}{{.}}{{end}}{{define "body"}}{{end}}`, "<script>")
	if err != nil || strings.Contains(string(page), "<script>") {
		t.Fatalf("got %v and %s", err, page)
	}
	mine := []byte("mine")
	for name, c := range map[string]struct {
		files            []File
		folderOK, pageOK bool
	}{
		"empty":                  {nil, true, true},
		"an earlier report":      {[]File{{Index, page}, {"trials.csv", mine}, {".DS_Store", mine}}, true, true},
		"a report and more":      {[]File{{Index, page}, {"thesis.tex", mine}}, false, true},
		"another program's page": {[]File{{Index, mine}}, false, false},
		"another's trials":       {[]File{{"trials.csv", mine}}, false, true},
	} {
		dir := filepath.Join(t.TempDir(), "out")
		if CheckFolder(dir, nil) != nil || CheckPage(filepath.Join(dir, Index)) == nil {
			t.Fatal("a missing folder suits a whole report, but not a lone page")
		}
		if err := WriteFolder(dir, c.files); err != nil {
			t.Fatal(err)
		}
		folderErr, pageErr := CheckFolder(dir, []string{Index, "trials.csv"}), CheckPage(filepath.Join(dir, Index))
		if (folderErr == nil) != c.folderOK || (pageErr == nil) != c.pageOK {
			t.Errorf("%s: got %v and %v", name, folderErr, pageErr)
		}
	}
}

func TestNumber(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.0012345: "0.00123", 2.5: "2.5", 99.96: "100", 123456.7: "123457"} {
		if got := Number(v); got != want {
			t.Errorf("%v gave %s, want %s", v, got, want)
		}
	}
}
