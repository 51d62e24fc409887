// Package options holds what a limit.Option sets, where every algorithm can read it.
package options

import (
	"math"

	"github.com/weir/weir/clock"
)

// A Set is the outcome of a list of options.
type Set struct {
	Clock      clock.Clock
	MaxWaiters int
}

// Apply returns the defaults, changed by opts in order.
func Apply[Option ~func(*Set)](opts []Option) Set {
	defaults := Set{Clock: clock.System(), MaxWaiters: math.MaxInt}
	if len(opts) == 0 {
		return defaults // without the allocation below
	}
	set := defaults
	for _, opt := range opts {
		opt(&set)
	}
	return set
}
