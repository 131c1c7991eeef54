// Package wire is the packet format: its layout, its authentication and its replay window.
// docs/wire.md is the specification, and testdata/vectors.json holds examples.
package wire

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/doyen/doyen/internal/codec"
	"github.com/doyen/doyen/internal/election"
)

// Fixed points of the format.
const (
	Version   = 1
	MaxPacket = 1200 // fits the smallest IPv6 path, with room for a tunnel

	magic      = "dy"
	prefixSize = 9 // magic, version, group tag, algorithm, kind: all that is read before the MAC is checked
	macSize    = 16
	// maxStamp keeps a stamp, in microseconds, inside a time.Duration.
	maxStamp = math.MaxInt64 / 4000
)

// The engine's own kinds of packet. Kinds below FirstHandshake belong to the algorithm.
const (
	Hello     election.Kind = FirstHandshake + iota // asks for a Challenge
	Challenge                                       // gives a stamp to echo; its sender keeps no state
	Welcome                                         // echoes a Challenge
	Beacon                                          // a Hello to the whole link, for strangers only
	Clash                                           // another live node has the receiver's id

	FirstHandshake election.Kind = 0xf0
)

// Survey carries the messages with which a group measures its links.
const Survey election.Kind = 0xf8

// Why a packet cannot be opened. A packet that is authentic but unreadable gives [codec.ErrMalformed].
var (
	ErrForeign = errors.New("not a Doyen packet")
	ErrSize    = errors.New("too short or too long")
	ErrVersion = errors.New("unknown version")
	ErrGroup   = errors.New("another group")
	ErrMAC     = errors.New("no key authenticates it")
)

// Packet is one datagram, opened. Its slices point into the datagram.
type Packet struct {
	Algorithm uint8
	Kind      election.Kind
	From      []byte
	FromBoot  election.Boot
	ToBoot    election.Boot // zero if the sender does not know it, and in a multicast packet
	Counter   uint64        // rises with each packet of a session, or each multicast; otherwise zero
	Stamp     uint64        // the sender's clock, in microseconds; never zero
	Echo      uint64        // the newest stamp that the sender has from the receiver, or zero
	Held      uint64        // microseconds between that stamp's arrival and this packet's departure
	Loss      uint8         // of packets from the receiver to the sender, in 256ths
	Multicast bool
	Book      uint16 // a digest of the ids that the sender knows
	Options   []byte // (type, length, value) records; unknown types are skipped
	Body      []byte
}

const flagMulticast = 1

// Seal appends p to dst as a datagram, signed with the first key.
func (k *Keyring) Seal(dst []byte, p *Packet) []byte {
	start := len(dst)
	var flags byte
	if p.Multicast {
		flags = flagMulticast
	}
	dst = append(append(dst, magic...), Version)
	dst = append(append(dst, k.groupTag[:]...), p.Algorithm, byte(p.Kind), flags, p.Loss)
	dst = binary.BigEndian.AppendUint16(dst, p.Book)
	dst = binary.BigEndian.AppendUint64(dst, uint64(p.FromBoot))
	dst = binary.BigEndian.AppendUint64(dst, uint64(p.ToBoot))
	for _, v := range [...]uint64{p.Counter, p.Stamp, p.Echo, p.Held} {
		dst = binary.AppendUvarint(dst, v)
	}
	dst = codec.AppendBytes(dst, p.From)
	dst = codec.AppendBytes(dst, p.Options)
	dst = append(dst, p.Body...)
	return append(dst, k.sign(0, dst[start:])...)
}

// Open authenticates a datagram and only then parses it into p.
func (k *Keyring) Open(datagram []byte, p *Packet) error {
	switch {
	case len(datagram) < 3 || string(datagram[:2]) != magic:
		return ErrForeign
	case datagram[2] != Version:
		return ErrVersion
	case len(datagram) < prefixSize+macSize || len(datagram) > MaxPacket:
		return ErrSize
	case [4]byte(datagram[3:7]) != k.groupTag:
		return ErrGroup
	}
	signed, mac := datagram[:len(datagram)-macSize], datagram[len(datagram)-macSize:]
	if !k.verify(signed, mac) {
		return ErrMAC
	}
	p.Algorithm, p.Kind = signed[7], election.Kind(signed[8])
	r := codec.NewReader(signed[prefixSize:])
	p.Multicast = r.Byte()&flagMulticast != 0
	p.Loss = r.Byte()
	p.Book = uint16(r.Byte())<<8 | uint16(r.Byte())
	p.FromBoot, p.ToBoot = election.Boot(r.Uint64()), election.Boot(r.Uint64())
	p.Counter = r.Uvarint(math.MaxInt64)
	p.Stamp, p.Echo, p.Held = r.Uvarint(maxStamp), r.Uvarint(maxStamp), r.Uvarint(maxStamp)
	p.From = r.Bytes(election.MaxID)
	p.Options = r.Bytes(MaxPacket)
	if len(p.From) == 0 || p.FromBoot == 0 || p.Stamp == 0 {
		r.Fail()
	}
	p.Body = r.Rest()
	return r.Err()
}

// Peek reads a datagram's kind without authenticating it, for tools that draw or count traffic.
func Peek(datagram []byte) (kind election.Kind, ok bool) {
	if len(datagram) < prefixSize || string(datagram[:2]) != magic {
		return 0, false
	}
	return election.Kind(datagram[8]), true
}
