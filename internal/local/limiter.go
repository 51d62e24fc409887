// Package local is the in-process limiter behind all five algorithms: a lock, a
// clock and a queue of waiters around an engine.Budget.
package local

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/limit"
)

// A Limiter is 48 bytes, since a keyed.Manager holds millions. Whatever is the
// same for many, or needed by few, is behind setup.
type Limiter struct {
	mu    sync.Mutex
	state engine.State
	// setup is stored under mu. It is atomic so that the clock can be read first,
	// which keeps the slowest part of a call outside the lock.
	setup atomic.Pointer[setup]
}

// Init readies l, which must be zero, and returns nil or what is wrong with lim.
func (l *Limiter) Init(k engine.Kind, lim limit.Limit, opts []limit.Option) error {
	if err := engine.Check(k, lim); err != nil {
		return err
	}
	l.state = engine.Unused()
	l.setup.Store(sharedSetup(k, lim, opts))
	return nil
}

// Allow implements limit.Limiter.
func (l *Limiter) Allow() bool {
	now := l.setup.Load().clock.Nanos()
	l.mu.Lock()
	var ok bool
	if s := l.setup.Load(); s.queue == nil {
		ok = s.rule.Admit(&l.state, now)
	} else {
		ok = l.allowInTurn(now)
	}
	l.mu.Unlock()
	return ok
}

// Take implements limit.Limiter.
func (l *Limiter) Take(ctx context.Context, cost int) (d limit.Decision, err error) {
	if err := checkCall(ctx, cost); err != nil {
		return d, err
	}
	now, at := l.setup.Load().clock.Read()
	l.mu.Lock()
	if l.setup.Load().queue == nil {
		l.take(&d, now, int64(cost))
	} else {
		l.takeInTurn(&d, now, int64(cost))
	}
	l.mu.Unlock()
	d.At = at
	return d, nil
}

// SetLimit implements limit.Setter.
func (l *Limiter) SetLimit(lim limit.Limit) error {
	kind := l.setup.Load().rule.Kind
	if err := engine.Check(kind, lim); err != nil {
		return fmt.Errorf("limit: SetLimit: %w", err)
	}
	rule := engine.RuleFor(kind, lim, time.Nanosecond)
	l.change(func(now int64) {
		b := l.budget()
		b.Adopt(rule, now)
		next := *l.setup.Load()
		next.rule, next.meter = rule, b.Rule
		l.state = b.State
		l.setup.Store(&next)
	})
	return nil
}

// Block implements limit.Blocker.
func (l *Limiter) Block(ctx context.Context, d time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.change(func(now int64) {
		b := l.budget()
		b.Block(now, l.setup.Load().rule.Span(d))
		l.state = b.State
	})
	return nil
}

// AtRest implements limit.Rester.
func (l *Limiter) AtRest() bool {
	now := l.lock()
	defer l.mu.Unlock()
	b := l.budget()
	return l.setup.Load().queue.idle() && b.RestAfter(now) == 0
}

// lock locks l and brings its queue up to the time that it returns.
func (l *Limiter) lock() (now int64) {
	l.mu.Lock()
	now = l.setup.Load().clock.Nanos()
	l.catchUp(now)
	return now
}

// change applies f, which may make every waiter's turn earlier or later.
func (l *Limiter) change(f func(now int64)) {
	now := l.lock()
	defer l.mu.Unlock()
	f(now)
	l.reorder(now)
}

// budget returns the state as the engine takes it. The caller holds mu, and
// stores the State back if it changes it.
func (l *Limiter) budget() engine.Budget {
	return engine.Budget{State: l.state, Rule: l.setup.Load().meter}
}

func (l *Limiter) take(d *limit.Decision, now, cost int64) {
	var b engine.Budget // filled in place, which is faster than budget's copy
	s := l.setup.Load()
	b.State, b.Rule = l.state, s.meter
	b.DecideInto(d, &engine.Charge{Rule: s.rule, Cost: cost}, now, true)
	l.state = b.State
}

func checkCall(ctx context.Context, cost int) error {
	if cost < 0 {
		return fmt.Errorf("%w: %d", limit.ErrInvalidCost, cost)
	}
	return ctx.Err()
}
