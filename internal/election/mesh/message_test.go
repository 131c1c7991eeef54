package mesh

import (
	"encoding/hex"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/doyen/doyen/internal/election"
)

// recorder is a network with no peers, which keeps the last message sent.
type recorder struct {
	election.Network
	last election.Message
}

func (r *recorder) Send(_ string, kind election.Kind, body []byte) {
	r.last = election.Message{From: "me", Kind: kind, Body: append([]byte(nil), body...)}
}
func (*recorder) Intern(id []byte) string   { return string(id) }
func (*recorder) Link(string) election.Link { return election.Link{} }
func (*recorder) Backlog() time.Duration    { return 0 }
func (*recorder) GroupSize() int            { return 1 }
func (*recorder) Entries() int              { return 0 }

func follower(c claim) (*node, *recorder) {
	net := &recorder{}
	n := newNode(0, election.Settings{ID: "me", Boot: 7, Members: []string{"me"}, Beat: time.Second, Patience: 2 * time.Second, Tier: 1, Priority: 100}, net)
	n.state, n.claim, n.upstream = following, c, upstream{parent: "up", hops: 2}
	n.joinCensus("up")
	return n, net
}

func sampleClaim() claim {
	return claim{
		head: head{
			mark: mark{0x0102030405060708, 300}, rank: rank{"boss", 2, 150}, phase: reigning, term: 4,
			succeeds: mark{0x1112131415161718, 9}, tally: 5, reign: time.Minute,
		},
		beat: time.Second, size: 6, depth: 2, lag: time.Millisecond, census: 299,
		successors: [successorCount]string{"x", "y"}, meta: "url", request: []byte{0xaa}, extra: []byte{0xbb},
	}
}

// Nodes of different releases share a group, so these bytes may only ever grow at the end.
func TestMessagesKeepTheirLayout(t *testing.T) {
	const stance = "0202020164" + sampleHead
	n, net := follower(sampleClaim())
	for _, c := range []struct {
		send func()
		want string
	}{
		{func() { n.offer("child") }, stance + "c0843d0602e807ab02017801790003" + "75726c000001aa01bb00"},
		{n.report, stance + "01000000026d650164000000ab020100"},
		{func() { n.send("peer", kindProbe, 0) }, stance},
		{func() { n.tellLeader(kindRival, &n.claim.head, time.Millisecond) }, stance + sampleHead + "e807"},
		{func() { n.count.collector = "former"; n.answerCensus() }, stance + "ab0201"},
	} {
		c.send()
		if got := hex.EncodeToString(net.last.Body); got != c.want {
			t.Errorf("kind %d:\n got %s\nwant %s", net.last.Kind, got, c.want)
		}
		var m message
		for cut := range net.last.Body {
			if m.decode(election.Message{Kind: net.last.Kind, Body: net.last.Body[:cut]}, net) == nil {
				t.Errorf("kind %d was accepted when cut to %d bytes", net.last.Kind, cut)
			}
		}
		net.last.Body = append(net.last.Body, "a later release's field"...)
		if err := m.decode(net.last, net); err != nil || m.claim.head != n.claim.head {
			t.Errorf("kind %d with more fields: got %+v, %v", net.last.Kind, m.claim.head, err)
		}
	}
}

const sampleHead = "ac020102030405060708" + "04626f7373029601" + "0104" + "091112131415161718" + "0005808ece1c"

func TestLargestMessagesFit(t *testing.T) {
	id := strings.Repeat("i", election.MaxID)
	top := rank{id, election.MaxTier, election.MaxPriority}
	largest := claim{
		head: head{
			mark: mark{1, maxCounter}, rank: top, phase: retired, term: maxCounter, succeeds: mark{2, maxCounter},
			holding: true, tally: maxSize, reign: time.Duration(maxDuration).Truncate(time.Microsecond),
		},
		beat: maxBeat, size: maxSize, depth: MaxPeers, lag: maxLag, census: maxCounter,
		successors: [successorCount]string{id, id, id}, meta: strings.Repeat("m", election.MaxMeta), cause: 255, heir: id,
		request: make([]byte, election.MaxRequest), extra: make([]byte, maxExtra),
	}
	n, net := follower(largest)
	n.Tier, n.Priority, n.upstream.hops = top.tier, top.priority, MaxPeers
	const roomForBacklogAndFlags = 8

	var m message
	beat := n.heartbeat(&n.claim, 0)
	if err := m.decode(election.Message{Kind: kindHeartbeat, Body: beat}, net); err != nil || !reflect.DeepEqual(m.claim, largest) {
		t.Errorf("got %+v, %v", m.claim, err)
	}
	if size := len(beat) + roomForBacklogAndFlags; size > election.MaxBody {
		t.Errorf("a heartbeat takes %d bytes of %d", size, election.MaxBody)
	}

	report := n.compose(flagMulticast, &n.claim.head)
	report.summary(&summary{maxSize, MaxPeers, maxLag, true, [successorCount]rank{top, top, top}, top, true, maxCounter, maxSize})
	report.bytes(make([]byte, election.MaxAnswer))
	if len(*report) > election.MaxBody {
		t.Errorf("a report takes %d bytes of %d", len(*report), election.MaxBody)
	}
}

func TestOtherModeIsRefused(t *testing.T) {
	n, net := follower(sampleClaim())
	n.send("peer", kindProbe, flagMajority)
	if _, ok := errors.AsType[election.Mismatch](n.Receive(0, net.last)); !ok {
		t.Error("a partition-mode node took a message from one in majority mode")
	}
}
