package report

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/doyen/doyen"
)

var noon = time.Date(2027, 1, 5, 12, 0, 0, 120_000_000, time.FixedZone("", 2*3600))

func TestEventFormat(t *testing.T) {
	event := doyen.Event{Time: noon, Kind: doyen.Changed, State: doyen.State{Node: "a", Role: doyen.Follower, Term: 4, Reason: "why"}}
	const head = `{"time":"2027-01-05T10:00:00.120000Z","event":"changed","node":"a","role":"follower","leader":"","term":4,`
	for mode, want := range map[doyen.Mode]string{
		doyen.Partition: head + `"reason":"why"}`,
		doyen.Majority:  head + `"token":0,"reason":"why"}`,
	} {
		if got, _ := json.Marshal(NewEvent(event, mode)); string(got) != want {
			t.Errorf("%s: got %s", mode, got)
		}
	}
}

func leaderStatus() doyen.Status {
	return doyen.Status{
		State: doyen.State{Node: "a", Role: doyen.Leader, Leader: "a", Term: 4, Token: 9, Reason: "leader c silent for 1s"},
		Since: noon.Add(-90 * time.Second),
		Group: "default", Algorithm: doyen.Mesh, Mode: doyen.Majority, Heartbeat: time.Second / 2, Priority: 100, Eligible: true,
		Island: 2, Successors: []string{"b"},
		Quorum: &doyen.Quorum{Voters: []string{"a", "b", "c"}, Needed: 2, Granting: []string{"a", "b"}, Lease: 3 * time.Second, Remaining: 2640 * time.Millisecond},
		Peers: []doyen.Peer{
			{ID: "b", Addr: "10.0.0.2:7420", LastHeard: noon.Add(-time.Second / 4), LossIn: 0.02, RoundTrip: 412 * time.Microsecond},
			{ID: "c"},
		},
		Sent: 30, Received: 20, Dropped: map[string]uint64{"key": 3, "unproved": 2, "replay": 0},
	}
}

// The table is drawn by a client, so the status goes through JSON first.
func TestTable(t *testing.T) {
	raw, _ := json.Marshal(NewStatus(leaderStatus(), noon, "v1"))
	var status Status
	if err := json.Unmarshal(raw, &status); err != nil {
		t.Fatal(err)
	}
	const want = `a (this node) leads, in term 4; it took over 1m30s ago.

Why        leader c silent for 1s
This node  a, leader; tier 0, priority 100
Group      default: mesh in majority mode, a beat every 500ms
Island     2 nodes; next in line: b
Quorum     needs 2 of a, b, c; granted by a, b
Lease      token 9; 2.6s left of 3s
Packets    30 sent, 20 received; dropped: key 3

PEER  ADDRESS        HEARD      LOSS IN/OUT  ROUND TRIP
b     10.0.0.2:7420  250ms ago  2% / 0%      410µs
c     unresolved     never      -            -
`
	if diff := cmp.Diff(want, status.Table()); diff != "" {
		t.Error(diff)
	}
}

func TestPeersCannotWriteToTheTerminal(t *testing.T) {
	status := leaderStatus()
	status.Meta = "\x1b[2J\nWhy  forged"
	if table := NewStatus(status, noon, "").Table(); !strings.Contains(table, `"\x1b[2J\nWhy  forged"`) {
		t.Error(table)
	}
}
