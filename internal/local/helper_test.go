package local_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/leakybucket"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
	"github.com/weir/weir/window"
)

var start = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

type limiter interface {
	limit.Limiter
	limit.Setter
	limit.Blocker
	limit.Rester
}

type constructor func(l limit.Limit, opts ...limit.Option) limiter

// algorithms all have the limit's count as their capacity.
var algorithms = map[string]constructor{
	"token": func(l limit.Limit, opts ...limit.Option) limiter { return tokenbucket.New(l, opts...) },
	"leaky": func(l limit.Limit, opts ...limit.Option) limiter {
		if l.Count() > 0 && !l.IsUnlimited() {
			l = l.WithBurst(l.Count())
		}
		return leakybucket.FromLimit(l, opts...)
	},
	"fixed":   func(l limit.Limit, opts ...limit.Option) limiter { return window.NewFixed(l, opts...) },
	"sliding": func(l limit.Limit, opts ...limit.Option) limiter { return window.NewSliding(l, opts...) },
	"log":     func(l limit.Limit, opts ...limit.Option) limiter { return window.NewLog(l, opts...) },
}

// each runs f in a bubble for every algorithm, on a new limiter and its virtual clock.
func each(t *testing.T, text string, f func(t *testing.T, l limiter, c *clock.Virtual), opts ...limit.Option) {
	for name, newLimiter := range algorithms {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := clock.NewVirtual(start)
				f(t, newLimiter(limit.MustParse(text), append(opts, limit.WithClock(c))...), c)
			})
		})
	}
}

func newBucket(text string, opts ...limit.Option) (*tokenbucket.Bucket, *clock.Virtual) {
	c := clock.NewVirtual(start)
	return tokenbucket.New(limit.MustParse(text), append(opts, limit.WithClock(c))...), c
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("error = %v, want %v", err, want)
	}
}

func take(t *testing.T, l limit.Limiter, cost int) limit.Decision {
	t.Helper()
	d, err := l.Take(t.Context(), cost)
	is(t, err, nil)
	return d
}

func reserve(t *testing.T, l limit.Reserver, cost int) limit.Reservation {
	t.Helper()
	r, err := l.Reserve(t.Context(), cost)
	is(t, err, nil)
	return r
}

// drain returns how many calls pass before the first refusal.
func drain(l limit.Limiter) (n int) {
	for n < 1000 && l.Allow() {
		n++
	}
	return n
}

var errStillWaiting = errors.New("still waiting")

// A waiter is a call of WaitN on a goroutine of the bubble.
type waiter struct {
	cancel context.CancelFunc
	err    error
}

func startWaiter(ctx context.Context, l limit.Limiter, cost int) *waiter {
	w := &waiter{err: errStillWaiting}
	ctx, w.cancel = context.WithCancel(ctx)
	go func() { w.err = l.WaitN(ctx, cost) }()
	synctest.Wait()
	return w
}

func (w *waiter) result() error {
	synctest.Wait()
	return w.err
}

// servedAfter checks that w is served d from now, and no sooner.
func (w *waiter) servedAfter(t *testing.T, c *clock.Virtual, d time.Duration) {
	t.Helper()
	synctest.Wait()
	c.Advance(d - 1)
	is(t, w.result(), errStillWaiting)
	c.Advance(1)
	is(t, w.result(), nil)
}
