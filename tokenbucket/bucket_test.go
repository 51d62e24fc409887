package tokenbucket_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
)

// Rates that are powers of two, at times that are multiples of 1/64 s, are exact as floats.
func TestDecidesAsXTimeRateWhereFloatsAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count, burst := 1<<rapid.IntRange(0, 6).Draw(t, "log count"), rapid.IntRange(1, 20).Draw(t, "burst")
		c := clock.NewVirtual(time.Unix(1e9, 0))
		ours := tokenbucket.New(limit.Per(count, time.Second).WithBurst(burst), limit.WithClock(c))
		theirs := rate.NewLimiter(rate.Limit(count), burst)
		for range 50 {
			c.Advance(time.Duration(rapid.IntRange(0, 100).Draw(t, "step")) * time.Second / 64)
			cost := rapid.IntRange(1, burst+1).Draw(t, "cost")
			if rapid.Bool().Draw(t, "reserve") {
				got, err := ours.Reserve(t.Context(), cost)
				want := theirs.ReserveN(c.Now(), cost)
				if want.OK() != (err == nil) || want.OK() && got.Delay() != want.DelayFrom(c.Now()) {
					t.Fatalf("Reserve(%d) = %v, %v; want a delay of %v", cost, got, err, want.DelayFrom(c.Now()))
				}
				continue
			}
			d, _ := ours.Take(t.Context(), cost)
			if allowed, left := theirs.AllowN(c.Now(), cost), max(int(theirs.TokensAt(c.Now())), 0); d.Allowed != allowed || d.Remaining != left {
				t.Fatalf("Take(%d) = %+v, want allowed %v with %d left", cost, d, allowed, left)
			}
		}
	})
}

func TestWaitsBlocksAndNewLimitsActOnOneBucket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, began := t.Context(), time.Now()
		b := tokenbucket.New(limit.MustParse("1/s burst 3"))
		err := errors.Join(b.WaitN(ctx, 3), b.Wait(ctx), b.SetLimit(limit.MustParse("1/min burst 4")), b.Block(ctx, time.Second), b.Wait(ctx))
		if took := time.Since(began); err != nil || took != 2*time.Second || b.AtRest() {
			t.Errorf("after %v: error %v, at rest %v", took, err, b.AtRest())
		}
	})
}

func TestAZonePanics(t *testing.T) {
	defer func() {
		const want = `tokenbucket: limit "5/day in Asia/Tokyo" has a zone, which only a fixed window can honour`
		if got := fmt.Sprint(recover()); got != want {
			t.Errorf("panic = %s, want %s", got, want)
		}
	}()
	tokenbucket.New(limit.MustParse("5/day in Asia/Tokyo"))
}

func BenchmarkAllow(b *testing.B) {
	b.Run("weir", func(b *testing.B) {
		l := tokenbucket.New(limit.Per(1e9, time.Second))
		for b.Loop() {
			l.Allow()
		}
	})
	b.Run("xtime", func(b *testing.B) {
		l := rate.NewLimiter(1e9, 1e9)
		for b.Loop() {
			l.Allow()
		}
	})
}

func BenchmarkTake(b *testing.B) {
	l, ctx := tokenbucket.New(limit.Per(1e9, time.Second)), b.Context()
	for b.Loop() {
		_, _ = l.Take(ctx, 1)
	}
}
