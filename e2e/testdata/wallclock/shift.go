// These files join package main in a test build, and give that one process a wall clock of its own.
//
// Linux has no namespace for the wall clock, and Go bypasses the C library that faketime hooks. But the
// Go runtime reads all clocks through one pointer, and shift_amd64.s points that at a function that adds
// an offset to CLOCK_REALTIME.

package main

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// wallClockOffset is in seconds.
var wallClockOffset int64

func shiftWallClock()

func init() {
	read := func() {
		text, _ := os.ReadFile(os.Getenv("WALL_CLOCK_OFFSET_FILE"))
		if seconds, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			wallClockOffset = seconds
		}
	}
	read()
	shiftWallClock()
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			read()
		}
	}()
}
