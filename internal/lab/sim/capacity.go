package sim

import "time"

// Airtime is how long a packet of so many bytes holds the shared channel, or zero if there is none.
func (s *Sim) Airtime(bytes int) time.Duration {
	if s.config.Radio.BitsPerSecond == 0 {
		return 0
	}
	return time.Duration(8*(bytes+HeaderBytes)) * time.Second / time.Duration(s.config.Radio.BitsPerSecond)
}

// Handling is how long a receiver now takes over one packet.
func (s *Sim) Handling() time.Duration { return s.config.Handling }

// ChannelFreeAt is when the shared channel will have sent all that waits for it.
func (s *Sim) ChannelFreeAt() Time { return max(s.radioFreeAt, s.now) }
