package doyen_test

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
)

func TestGroupsShareATransportAndItsPacketSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var network doyentest.Network
		var red, blue []*doyen.Node
		for i, id := range []string{"a", "b"} {
			config := doyen.Config{ID: id, Keys: testKeys, Peers: []string{"a@a", "b@b"}, Group: "red"}
			first, second := config, config
			first.Transport, first.MaxPacket = narrow{network.Transport(id), t, 64}, 64
			red = append(red, startOn(t, doyen.Host{}, first))
			second.Group, second.Priority, second.Share = "blue", 10-i, red[i]
			blue = append(blue, startOn(t, doyen.Host{}, second))
		}
		expect := func(node *doyen.Node, leader string) {
			t.Helper()
			if s := node.Status(); s.Leader != leader || s.Problem != "" || s.Dropped["group"] != 0 {
				t.Errorf("got %+v, want leader %s and no problem", s, leader)
			}
		}
		time.Sleep(20 * beat)
		expect(red[0], "b")
		expect(blue[1], "a")

		// The node that opened the transport goes, and its peer goes on calling it.
		must(t, red[0].Close())
		expectCalm(t, func() { time.Sleep(100 * beat) }, blue...)
		expect(blue[0], "a")
		again := startOn(t, doyen.Host{}, doyen.Config{ID: "a", Keys: testKeys, Peers: []string{"b@b"}, Group: "red", Share: blue[0]})
		time.Sleep(20 * beat)
		expect(again, "b")
	})
}

// narrow is a transport that carries only short packets.
type narrow struct {
	doyen.Transport
	t     *testing.T
	limit int
}

func (n narrow) Send(addr string, packet []byte) error {
	if len(packet) > n.limit {
		n.t.Errorf("a packet of %d bytes was sent", len(packet))
	}
	return n.Transport.Send(addr, packet)
}

func TestGroupsShareASocketUntilTheLastCloses(t *testing.T) {
	config := doyen.Config{ID: "a", Keys: testKeys, Heartbeat: 20 * time.Millisecond, Listen: "127.0.0.1:0", Group: "red"}
	red := startOn(t, doyen.Host{}, config)
	peer := config
	config.Group, config.Listen, config.Share, config.Tier = "blue", "", red, 1
	blue := startOn(t, doyen.Host{}, config)
	must(t, red.Close())

	peer.ID, peer.Group, peer.Peers = "b", "blue", []string{"a@" + red.Addr()}
	follower := startOn(t, doyen.Host{}, peer)
	eventually(t, "the peer to follow", func() bool { return follower.State().Leader == "a" })
	must(t, blue.Close())
	socket, err := net.ListenPacket("udp", red.Addr())
	must(t, err)
	must(t, socket.Close())
}

func TestWhatCannotBeSharedIsNamed(t *testing.T) {
	var network doyentest.Network
	first := startOn(t, doyen.Host{}, doyen.Config{ID: "a", Keys: testKeys, Transport: network.Transport("a")})
	_, err := doyen.Start(doyen.Config{Keys: testKeys, Share: first})
	expectConfigError(t, err, "Group", "its own group")
	_, err = doyen.Start(doyen.Config{Keys: testKeys, Group: "other", Share: first, Listen: "127.0.0.1:0"})
	expectConfigError(t, err, "Share", "leave Listen")
	must(t, first.Close())
	_, err = doyen.Start(doyen.Config{Keys: testKeys, Group: "other", Share: first})
	expectConfigError(t, err, "Share", "closed")
}
