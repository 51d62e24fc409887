package backend

import "github.com/weir/weir/clock"

// An Option configures a [Client].
type Option interface{ applyClient(*clientOptions) }

// A MemoryOption configures a [Memory].
type MemoryOption interface{ applyMemory(*memoryOptions) }

// A ClockOption is both an [Option] and a [MemoryOption].
type ClockOption struct{ clock clock.Clock }

// WithClock sets the clock of a Memory, or the one that a Client's breaker,
// fallback, leases and waiters use. A Client's timeout is always real time, and
// a store with a clock of its own decides by that. The default is [clock.System].
func WithClock(c clock.Clock) ClockOption { return ClockOption{c} }

func (o ClockOption) applyClient(c *clientOptions) { c.clock = o.clock }

func (o ClockOption) applyMemory(m *memoryOptions) { m.clock = o.clock }
