package xrate_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	"github.com/weir/weir/adapter/xrate"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/limit/limittest"
)

var epoch = time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC)

func TestKeepsThePromisesOfALimiter(t *testing.T) {
	limittest.Run(t, func(l limit.Limit, c clock.Clock) limit.Limiter {
		r := rate.Inf
		if !l.IsUnlimited() {
			r = rate.Limit(float64(l.Count()) / l.Period().Seconds())
		}
		return xrate.New(rate.NewLimiter(r, l.Count()), limit.WithClock(c))
	})
}

type fixture struct {
	limit.Limiter
	wrapped *rate.Limiter
	clock   *clock.Virtual
}

func newFixture(r rate.Limit, burst int) fixture {
	wrapped, c := rate.NewLimiter(r, burst), clock.NewVirtual(epoch)
	return fixture{xrate.New(wrapped, limit.WithClock(c)), wrapped, c}
}

func (f fixture) expect(t *testing.T, cost int, limitText string, want limit.Decision) {
	t.Helper()
	want.At, want.Limit = f.clock.Now(), limit.MustParse(limitText)
	got, err := f.Take(t.Context(), cost)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("Take(%d): error %v (-want +got):\n%s", cost, err, diff)
	}
}

func TestSharesTheBudgetWithOtherUsersOfTheLimiter(t *testing.T) {
	const text = "1/s burst 4"
	f := newFixture(1, 4)
	f.wrapped.AllowN(epoch, 1)
	f.expect(t, 2, text, limit.Decision{Allowed: true, Remaining: 1, Used: 3, ResetAfter: 3 * time.Second})
	if f.wrapped.AllowN(epoch, 2) {
		t.Error("the wrapped limiter did not see the charge")
	}
	f.wrapped.ReserveN(epoch, 4)
	f.expect(t, 0, text, limit.Decision{Used: 7, RetryAfter: 4 * time.Second, ResetAfter: 7 * time.Second})
}

func TestFollowsChangesToTheWrappedLimiter(t *testing.T) {
	f := newFixture(1, 1)
	f.expect(t, 2, "1/s burst 1", limit.Decision{Remaining: 1, RetryAfter: limit.Never})
	f.wrapped.SetLimitAt(epoch, rate.Inf)
	f.expect(t, 2, "unlimited", limit.Decision{Allowed: true, Remaining: math.MaxInt})
	f.wrapped.SetLimitAt(epoch, 5)
	f.wrapped.SetBurstAt(epoch, 0)
	f.expect(t, 0, "0/s", limit.Decision{RetryAfter: limit.Never})
}

func TestRateOfZeroAdmitsItsBurstOnce(t *testing.T) {
	f := newFixture(0, 2)
	f.expect(t, 2, "0/s", limit.Decision{Allowed: true, Used: 2, ResetAfter: limit.Never})
	f.clock.Advance(-time.Hour)
	f.expect(t, 1, "0/s", limit.Decision{Used: 2, RetryAfter: limit.Never, ResetAfter: limit.Never})
	if err := f.Wait(t.Context()); !errors.Is(err, limit.ErrNever) {
		t.Errorf("Wait = %v, want ErrNever", err)
	}
}

func TestLimiterBeyondTheRangesOfALimitStillDecides(t *testing.T) {
	newFixture(1e-9, math.MaxInt).expect(t, 0, "unset", limit.Decision{Allowed: true, Remaining: math.MaxInt})
}

func TestClockThatAlternatesMintsNothing(t *testing.T) {
	f := newFixture(1, 5)
	passed := 0
	for i := range 100 {
		f.clock.Set(epoch.Add(time.Duration(i%2) * 10 * time.Second))
		if f.Allow() {
			passed++
		}
	}
	if passed > 10 {
		t.Errorf("%d passed, want at most 10", passed)
	}
}

func TestCancelledWaitersSpendNothing(t *testing.T) {
	f := newFixture(1, 1)
	f.Allow()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 100)
	for range cap(done) {
		go func() { done <- f.Wait(ctx) }()
	}
	if err := f.clock.BlockUntil(ctx, cap(done)); err != nil {
		t.Fatal(err)
	}
	cancel()
	for range cap(done) {
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("Wait = %v", err)
		}
	}
	const refill = time.Second - 1 // the wrapped limiter's floats admit a nanosecond early
	f.expect(t, 1, "1/s burst 1", limit.Decision{Used: 1, RetryAfter: refill, ResetAfter: refill})
}

func TestDecisionsAgreeWithAllowNAtAnyRate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rate.Limit(math.Exp(rapid.Float64Range(-10, 25).Draw(t, "log of the rate")))
		burst := rapid.IntRange(1, 1000).Draw(t, "burst")
		f := newFixture(r, burst)

		// allows asks a twin that has admitted what the adapter has.
		var history []func(*rate.Limiter)
		allows := func(at time.Time, cost int) bool {
			twin := rate.NewLimiter(r, burst)
			for _, call := range history {
				call(twin)
			}
			return twin.AllowN(at, cost)
		}
		for range 20 {
			cost, now := rapid.IntRange(1, burst).Draw(t, "cost"), f.clock.Now()
			d, err := f.Take(t.Context(), cost)
			if err != nil || d.Allowed != allows(now, cost) {
				t.Fatalf("Take = %+v, %v", d, err)
			}
			history = append(history, func(twin *rate.Limiter) { twin.AllowN(now, cost) })
			if d.Remaining > 0 && !allows(now, d.Remaining) || allows(now, d.Remaining+1) {
				t.Fatalf("Remaining is not the largest cost admitted: %+v", d)
			}
			if retry := now.Add(d.RetryAfter); !d.Allowed && (!allows(retry, cost) || allows(retry.Add(-1), cost)) {
				t.Fatalf("RetryAfter is not tight: %+v", d)
			}
			f.clock.Advance(time.Duration(rapid.Int64Range(0, int64(d.ResetAfter)).Draw(t, "pause")))
		}
	})
}

func TestNilLimiterPanicsAtOnce(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.HasPrefix(got, "xrate: ") {
			t.Errorf("panic: %s", got)
		}
	}()
	xrate.New(nil)
}

func BenchmarkAllow(b *testing.B) {
	l := xrate.New(rate.NewLimiter(1e6, 1000))
	b.ReportAllocs()
	for b.Loop() {
		l.Allow()
	}
}
