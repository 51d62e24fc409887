package backend

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/breaker"
	"github.com/weir/weir/internal/coalesce"
	"github.com/weir/weir/keyed"
)

// A guard keeps a store's timeout and its health: it tells the store's failures
// from its callers' errors, and has the breaker count them.
type guard struct {
	breaker   *breaker.Breaker
	deadlines deadlines
	// direct says that there is no timeout to keep, and prompt that the store
	// returns when its context ends. Any other needs a goroutine for each call.
	direct, prompt bool
	ping           func(Charge) // peeks at a budget, for the breaker to see

	onStoreCall []func(op string, took time.Duration, err error)
	onDegraded  []func(degraded bool, cause error)
	cause       atomic.Pointer[error] // the latest failure
	announced   atomic.Bool           // what onDegraded last heard
	announcing  atomic.Bool
}

func newGuard(b Backend, o *clientOptions, ping func(Charge)) *guard {
	_, inProcess := b.(*Memory)
	g := &guard{
		breaker:     o.breaker,
		direct:      inProcess || o.timeout == 0,
		prompt:      isPrompt(b),
		ping:        ping,
		onStoreCall: o.onStoreCall,
		onDegraded:  o.onDegraded,
	}
	if g.breaker == nil {
		g.breaker = breaker.New(breaker.WithClock(o.clock))
	}
	g.deadlines.init(o.timeout, g.prompt)
	return g
}

// isPrompt reports whether b is a bundled store. A user's type that embeds one
// inherits its mark, but may have methods of its own that hang.
func isPrompt(b Backend) bool {
	_, marked := b.(coalesce.Prompt)
	t := reflect.TypeOf(b)
	return marked && t.Kind() == reflect.Pointer && strings.HasPrefix(t.Elem().PkgPath(), reflect.TypeFor[guard]().PkgPath())
}

var errBreakerOpen = fmt.Errorf("%w: %w", ErrUnavailable, breaker.ErrOpen)

// A breaker counts neither way the error of a context that had ended before the
// call. Passing it one is how a guard has any breaker ignore what it chooses.
var (
	errUncounted                 = errors.New("backend: neither a success nor a failure")
	uncounted    context.Context = endedContext{context.Background()}
)

type endedContext struct{ context.Context }

func (endedContext) Err() error { return errUncounted }

// judge runs send if the breaker allows. It returns a failure of the store as
// ErrUnavailable, and reports whether the caller left before the outcome was known.
// The start is that of the call, or zero for now.
func (g *guard) judge(ctx context.Context, op string, start time.Time, send func() error) (left bool, err error) {
	if g.onDegraded != nil {
		defer g.announce()
	}
	err = errBreakerOpen
	_ = g.breaker.Do(uncounted, func(context.Context) (verdict error) {
		if g.onStoreCall != nil && start.IsZero() {
			start = time.Now()
		}
		switch err = send(); {
		case err == nil:
		case concernsCaller(err):
			verdict = errUncounted
		case ended(ctx) != nil:
			left, err = true, ended(ctx)
			return errUncounted
		default:
			cause := err
			g.cause.Store(&cause)
			verdict, err = cause, fmt.Errorf("%w: %w", ErrUnavailable, cause)
		}
		for _, observe := range g.onStoreCall {
			observe(op, time.Since(start), err)
		}
		return verdict
	})
	return left, err
}

func concernsCaller(err error) bool {
	return isInvalid(err) || errors.Is(err, ErrUnreadable) || errors.Is(err, ErrContention) ||
		errors.Is(err, errors.ErrUnsupported) || errors.Is(err, keyed.ErrFull)
}

// ended is ctx.Err, without the moment by which that can lag behind a socket
// that was given the same deadline.
func ended(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && time.Until(deadline) <= 0 {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

func (g *guard) degraded() bool { return g.breaker.State() != breaker.Closed }

// announce tells the observers if the state is not what they last heard. A call
// that finds another announcing leaves it to that one, which looks again after.
func (g *guard) announce() {
	for g.degraded() != g.announced.Load() && g.announcing.CompareAndSwap(false, true) {
		g.announceOnce()
	}
}

func (g *guard) announceOnce() {
	defer g.announcing.Store(false)
	degraded := g.degraded()
	if g.announced.Swap(degraded) == degraded {
		return
	}
	var cause error
	if latest := g.cause.Swap(nil); degraded && latest != nil {
		cause = *latest
	} else if degraded { // by a panic, or by another user of the breaker
		cause = breaker.ErrOpen
	}
	for _, observe := range g.onDegraded {
		observe(degraded, cause)
	}
}
