package limit

import (
	"fmt"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/internal/options"
)

// An Option configures a limiter of any algorithm.
type Option func(*options.Set)

// WithClock sets the limiter's clock. The default is [clock.System].
// It panics if c is nil.
func WithClock(c clock.Clock) Option {
	if c == nil {
		panic("limit: WithClock: the clock is nil")
	}
	return func(s *options.Set) { s.Clock = c }
}

// WithMaxWaiters bounds the waiters, together with the reservations that are
// not yet due. One more gets [ErrQueueFull]; with n of 0, so does every call
// that would have to wait. By default there is no bound. It panics if n is negative.
func WithMaxWaiters(n int) Option {
	if n < 0 {
		panic(fmt.Sprintf("limit: WithMaxWaiters(%d): the number is negative", n))
	}
	return func(s *options.Set) { s.MaxWaiters = n }
}
