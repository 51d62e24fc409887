// Package nanotime reads a clock as nanoseconds since the Unix epoch, as cheaply
// as that clock allows.
package nanotime

import (
	"time"

	"github.com/weir/weir/clock"
)

// time.Now reads two clocks, the wall and the monotonic, and time.Since reads
// one. So system time is the wall time at start-up plus the monotonic time
// since: half the price, and no step of the wall clock mints or withholds
// budget. Inside a synctest bubble Since compares wall times, so that the sum
// is the bubble's own time.
var (
	start      = time.Now()
	startNanos = start.UnixNano()
)

// A Clock is a clock.Clock that can also be read in nanoseconds.
type Clock struct {
	clock.Clock
	system bool
}

// Of returns c as a Clock.
func Of(c clock.Clock) Clock { return Clock{c, c == clock.System()} }

// Nanos returns the time in nanoseconds since the Unix epoch.
func (c *Clock) Nanos() int64 {
	if c.system {
		return startNanos + int64(time.Since(start))
	}
	return c.Now().UnixNano()
}

// Read returns one reading in both forms.
func (c *Clock) Read() (int64, time.Time) {
	if c.system {
		elapsed := time.Since(start)
		return startNanos + int64(elapsed), time.Unix(0, startNanos+int64(elapsed))
	}
	now := c.Now()
	return now.UnixNano(), now
}
