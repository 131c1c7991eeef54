// Package contender says how each elector is built, started and understood.
package contender

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"
)

// Beat is the heartbeat period that every contender is set to.
const Beat = 100 * time.Millisecond

// Beats is the length of n beats.
func Beats(n float64) time.Duration { return time.Duration(n * float64(Beat)) }

// InBeats is d as a number of beats.
func InBeats(d time.Duration) float64 { return float64(d) / float64(Beat) }

// Contender is one program at one setting.
type Contender struct {
	Name    string
	Timers  string // the setting, in words
	Program *Program
	// Args gives a node's arguments, and writes any file that they name.
	Args func(Seat) ([]string, error)
}

// Seat is one node's place in a group.
type Seat struct {
	Index int
	IPs   []netip.Addr // of all nodes
	Dir   string       // the node's own, kept across restarts
}

// All lists the contenders in the order of the tables.
func All() []Contender {
	return []Contender{
		daemon("doyen", "partition mode, defaults", peerList),
		daemon("doyen-multicast", "partition mode, `--multicast`", multicast),
		daemon("doyen-majority", "majority mode, the default lease of 6 beats", majority()),
		daemon("doyen-majority-fast", "majority mode, the shortest lease: 3 beats", majority("--lease", Beats(3).String())),
		keepalived("keepalived", 3),
		keepalived("keepalived-fast", 2),
		etcd("etcd", Beats(10)),
		etcd("etcd-fast", Beats(5)),
		raft("raft", Beats(7)),
		raft("raft-fast", Beats(1)),
		memberlist("memberlist", 4),
		memberlist("memberlist-fast", 2),
	}
}

func nodeName(index int) string { return fmt.Sprintf("n%03d", index) }

func (s Seat) address(index int, port uint16) string {
	return netip.AddrPortFrom(s.IPs[index], port).String()
}

// list joins one entry for each node with commas.
func (s Seat) list(entry func(index int) string) string {
	entries := make([]string, len(s.IPs))
	for i := range entries {
		entries[i] = entry(i)
	}
	return strings.Join(entries, ",")
}

// Dialect recognises the lines in which a program tells its role.
type Dialect struct {
	leads, yields *regexp.Regexp
	joined        *regexp.Regexp // its one group, if it has one, is the leader's name
}

// Line is the meaning of one line of output.
type Line struct {
	Leads, Yields bool
	Joined        bool // the node now takes part in the group
	Follows       string
}

// Read interprets a line.
func (d Dialect) Read(text string) Line {
	line := Line{Leads: d.leads.MatchString(text), Yields: d.yields.MatchString(text)}
	match := d.joined.FindStringSubmatch(text)
	line.Joined = match != nil
	if len(match) > 1 {
		line.Follows = match[1]
	}
	return line
}

func dialect(leads, yields, joined string) Dialect {
	return Dialect{regexp.MustCompile(leads), regexp.MustCompile(yields), regexp.MustCompile(joined)}
}
