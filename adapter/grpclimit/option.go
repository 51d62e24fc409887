package grpclimit

import (
	"context"
	"fmt"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/policy"
)

// An Option configures a [Guard]. A bad value panics.
type Option interface{ apply(*config) }

type option func(*config)

func (o option) apply(c *config) { o(c) }

type config struct {
	name      string
	clock     clock.Clock
	onRefused func(Call, policy.Verdict) error
	onError   func(Call, error) error
	observe   func(context.Context, policy.Verdict)
}

func newConfig(name string, opts []Option) config {
	c := config{name: name, clock: clock.System()}
	for _, o := range opts {
		require(o != nil, "an option is nil")
		o.apply(&c)
	}
	return c
}

// OnRefused lets f choose the error of a refused call, perhaps by adding details to
// [Refusal]. If f returns nil, the call is refused as usual. The pushback trailer
// is sent either way.
func OnRefused(f func(c Call, v policy.Verdict) error) Option {
	require(f != nil, "OnRefused: the function is nil")
	return option(func(c *config) { c.onRefused = f })
}

// OnError replaces the UNAVAILABLE that is sent when the limiter fails. Either f
// returns the call's error, or it returns nil, and the call is served without a
// limit. The err may quote a key, so return a status of your own, and not err.
//
// A call whose context has ended keeps that code, and f is not asked.
func OnError(f func(c Call, err error) error) Option {
	require(f != nil, "OnError: the function is nil")
	return option(func(c *config) { c.onError = f })
}

// Observe has f called with each verdict of [ByIP] or [Keyed], as a policy calls
// its Config.Observe. The verdict has one rule, named by [WithName], and no policy.
func Observe(f func(context.Context, policy.Verdict)) Option {
	require(f != nil, "Observe: the function is nil")
	return option(func(c *config) { c.observe = f })
}

// WithName names the one rule in the verdicts of [ByIP] or [Keyed]. The defaults
// are "ip:" followed by the limit, and "default".
func WithName(name string) Option {
	require(name != "", "WithName: the name is empty")
	return option(func(c *config) { c.name = name })
}

// A ClockOption is both an [Option] and a [PaceOption].
type ClockOption struct{ clock clock.Clock }

// WithClock sets the clock of what this package makes: the limiters of [ByIP], and
// the pauses of a [Pacer]. A manager, a policy or a limiter that it is given keeps
// its own. The default is [clock.System].
func WithClock(c clock.Clock) ClockOption { return ClockOption{c} }

func (o ClockOption) apply(c *config) { c.clock = o.get() }

func (o ClockOption) applyPacing(p *pacing) { p.clock = o.get() }

func (o ClockOption) get() clock.Clock {
	require(o.clock != nil, "WithClock: the clock is nil")
	return o.clock
}

func require(ok bool, format string, args ...any) {
	if !ok {
		panic("grpclimit: " + fmt.Sprintf(format, args...))
	}
}
