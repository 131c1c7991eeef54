package main

import (
	"io"
	"strings"
	"testing"
)

func TestListsKeepTheirOrder(t *testing.T) {
	o, err := parseOptions([]string{"-contenders", "etcd, doyen,etcd", "-measures", ""}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if len(o.contenders) != 2 || o.contenders[0].Name != "doyen" || o.contenders[1].Name != "etcd" || len(o.measures) != 0 {
		t.Errorf("got %v and %v", o.contenders, o.measures)
	}
}

func TestBadOptionsNameTheirCause(t *testing.T) {
	for args, want := range map[string]string{
		"-contenders zookeeper":      `"zookeeper" is not one of doyen,`,
		"-measures speed":            `"speed" is not one of failover,`,
		"-trials 0":                  "-trials must be",
		"-beats -1":                  "-beats must be",
		"-crowd 201":                 "-crowd must be",
		"failover":                   "unexpected argument",
		"-publish -trials 2":         "-publish needs",
		"-publish -contenders doyen": "-publish needs",
	} {
		if _, err := parseOptions(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want one with %q", args, err, want)
		}
	}
}
