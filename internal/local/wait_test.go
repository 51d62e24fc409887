package local_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
)

func TestWaitersAreServedInOrderAndTakeDoesNotJumpThem(t *testing.T) {
	each(t, "3/s", func(t *testing.T, l limiter, c *clock.Virtual) {
		take(t, l, 2)
		first := take(t, l, 3).RetryAfter
		large := startWaiter(t.Context(), l, 3)
		second := take(t, l, 1).RetryAfter
		small := startWaiter(t.Context(), l, 1)

		d := take(t, l, 1)
		equal(t, "allowed, at rest", []bool{d.Allowed, l.Allow(), l.AtRest()}, []bool{false, false, false})
		equal(t, "used, remaining", []int{d.Used, d.Remaining}, []int{6, 0})
		equal(t, "RetryAfter of too much", take(t, l, 4).RetryAfter, limit.Never)
		large.servedAfter(t, c, first)
		small.servedAfter(t, c, second-first)
		c.Advance(d.ResetAfter - second - 1)
		equal(t, "at rest early", l.AtRest(), false)
		c.Advance(1)
		equal(t, "at rest", l.AtRest(), true)
	})
}

func TestWhenAWaiterLeavesThoseBehindMoveUp(t *testing.T) {
	each(t, "3/s", func(t *testing.T, l limiter, _ *clock.Virtual) {
		take(t, l, 2)
		large, small := startWaiter(t.Context(), l, 3), startWaiter(t.Context(), l, 1)
		large.cancel()
		is(t, large.result(), context.Canceled)
		is(t, small.result(), nil)
		equal(t, "used", take(t, l, 0).Used, 3)
	})
}

func TestCancelledWaitersLeaveNoDelayBehind(t *testing.T) {
	each(t, "1/s", func(t *testing.T, l limiter, c *clock.Virtual) {
		l.Allow()
		before := take(t, l, 1)
		var waiters []*waiter
		for range 100 {
			waiters = append(waiters, startWaiter(t.Context(), l, 1))
		}
		is(t, c.BlockUntil(t.Context(), 100), nil)
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(100) {
			waiters[i].cancel()
			is(t, waiters[i].result(), context.Canceled)
		}
		equal(t, "decision", take(t, l, 1), before)
	})
}

// A lateContext has ended, but its waiter has not been woken yet.
type lateContext struct {
	context.Context
	err error
}

func (c *lateContext) Err() error { return c.err }

func TestAWaiterWhoseContextEndedBeforeItsTurnSpendsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := newBucket("1/s")
		b.Allow()
		ctx := &lateContext{Context: t.Context()}
		done := make(chan error, 1)
		go func() { done <- b.Wait(ctx) }()
		synctest.Wait()
		next := startWaiter(t.Context(), b, 1)
		ctx.err = context.Canceled
		next.servedAfter(t, c, time.Second)
		is(t, <-done, context.Canceled)
	})
}

func TestWaitersFollowANewLimit(t *testing.T) {
	each(t, "1/hour", func(t *testing.T, l limiter, c *clock.Virtual) {
		l.Allow()
		w := startWaiter(t.Context(), l, 1)
		is(t, l.SetLimit(limit.Per(1000, time.Second)), nil)
		c.Advance(time.Millisecond)
		is(t, w.result(), nil)
	})
	synctest.Test(t, func(t *testing.T) {
		b, c := newBucket("4/s")
		drain(b)
		large, small := startWaiter(t.Context(), b, 3), startWaiter(t.Context(), b, 1)
		is(t, b.SetLimit(limit.Per(1, time.Second)), nil)
		is(t, large.result(), limit.ErrNever)
		small.servedAfter(t, c, 4*time.Second)
	})
}

func TestAWaitBeyondTheDeadlineFailsAtOnce(t *testing.T) {
	each(t, "1/10s", func(t *testing.T, l limiter, _ *clock.Virtual) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		is(t, l.Wait(ctx), nil)
		is(t, l.Wait(ctx), context.DeadlineExceeded)
		is(t, ctx.Err(), nil)
		equal(t, "used", take(t, l, 0).Used, 1)
	})
}

func TestWaitersSitOutABlockUnlessItOutlastsTheirDeadline(t *testing.T) {
	each(t, "1/s", func(t *testing.T, l limiter, c *clock.Virtual) {
		l.Allow()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		hurried, patient := startWaiter(ctx, l, 1), startWaiter(t.Context(), l, 1)
		is(t, hurried.result(), errStillWaiting)
		is(t, l.Block(t.Context(), time.Minute), nil)
		is(t, hurried.result(), context.DeadlineExceeded)
		equal(t, "blocked", take(t, l, 1).Blocked, true)
		patient.servedAfter(t, c, time.Minute)
	})
}

func TestWaitingForNothingWaitsUntilOneFits(t *testing.T) {
	each(t, "1/s", func(t *testing.T, l limiter, c *clock.Virtual) {
		l.Allow()
		wait := take(t, l, 0).RetryAfter
		startWaiter(t.Context(), l, 0).servedAfter(t, c, wait)
		equal(t, "passed", drain(l), 1)
	})
}

func TestTheQueueIsBounded(t *testing.T) {
	each(t, "1/s", func(t *testing.T, l limiter, _ *clock.Virtual) {
		l.Allow()
		first, _ := startWaiter(t.Context(), l, 1), startWaiter(t.Context(), l, 1)
		is(t, l.Wait(t.Context()), limit.ErrQueueFull)
		first.cancel()
		is(t, first.result(), context.Canceled)
		is(t, startWaiter(t.Context(), l, 1).result(), errStillWaiting)
	}, limit.WithMaxWaiters(2))
}

func TestTakeBehindAWaiterDoesNotAllocate(t *testing.T) {
	each(t, "100/100s", func(t *testing.T, l limiter, c *clock.Virtual) {
		for range 100 {
			l.Allow()
			c.Advance(time.Millisecond)
		}
		ctx := t.Context()
		startWaiter(ctx, l, 1)
		equal(t, "allocations", testing.AllocsPerRun(10, func() {
			_ = l.Block(ctx, 0) // so that the queue is walked again
			_, _ = l.Take(ctx, 1)
		})-testing.AllocsPerRun(10, func() { _ = l.Block(ctx, 0) }), 0)
	})
}

// A lateClock's timers fire 300 ms late, and an earlyClock's after half their time.
type (
	lateClock  struct{ *clock.Virtual }
	earlyClock struct{ *clock.Virtual }
)

func (c lateClock) AfterFunc(d time.Duration, f func()) clock.Timer {
	return c.Virtual.AfterFunc(d+300*time.Millisecond, f)
}

func (c earlyClock) AfterFunc(d time.Duration, f func()) clock.Timer {
	return c.Virtual.AfterFunc(d-d/2, f)
}

func TestALateTimerDoesNotSlowThePace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.NewVirtual(start)
		l := algorithms["token"](limit.Every(time.Second), limit.WithClock(lateClock{c}))
		l.Allow()
		startWaiter(t.Context(), l, 1).servedAfter(t, c, 1300*time.Millisecond)
		equal(t, "RetryAfter", take(t, l, 1).RetryAfter, 700*time.Millisecond)
	})
}

func TestAnEarlyTimerIsSetAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.NewVirtual(start)
		l := algorithms["token"](limit.Every(time.Second), limit.WithClock(earlyClock{c}))
		l.Allow()
		startWaiter(t.Context(), l, 1).servedAfter(t, c, time.Second)
	})
}

// startLateWaiter starts a waiter, and ends its context without waking it.
func startLateWaiter(t *testing.T, l limit.Limiter, cost int) {
	ctx := &lateContext{Context: t.Context()}
	go func() { _ = l.WaitN(ctx, cost) }()
	synctest.Wait()
	ctx.err = context.Canceled
}

func TestThoseBehindAnEndedWaiterAreChargedNoEarlierThanItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.NewVirtual(start)
		l := algorithms["log"](limit.Per(3, time.Second), limit.WithClock(c))
		take(t, l, 1)
		c.Advance(time.Second / 2)
		take(t, l, 2)
		startLateWaiter(t, l, 3)
		startWaiter(t.Context(), l, 1).servedAfter(t, c, time.Second)
		equal(t, "ResetAfter", take(t, l, 0).ResetAfter, time.Second)
	})
}

func TestAnEndedWaiterLeavesTheForecastAtItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := newBucket("1/s")
		b.Allow()
		startLateWaiter(t, b, 1)
		startWaiter(t.Context(), b, 1)
		startWaiter(t.Context(), b, 1)
		c.Advance(time.Second)
		d := take(t, b, 1)
		equal(t, "RetryAfter", d.RetryAfter, 2*time.Second)
		equal(t, "used", d.Used, 2)
	})
}

func TestAnEndedWaiterDoesNotPutTheNextBeyondItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := newBucket("1/s")
		b.Allow()
		startLateWaiter(t, b, 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		w := startWaiter(ctx, b, 1)
		is(t, b.SetLimit(limit.MustParse("1/hour burst 2")), nil)
		is(t, w.result(), nil)
	})
}

func TestThoseBehindAHopelessWaiterMoveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := newBucket("4/s")
		drain(b)
		_, small := startWaiter(t.Context(), b, 3), startWaiter(t.Context(), b, 1)
		is(t, b.SetLimit(limit.MustParse("100/s burst 2")), nil)
		small.servedAfter(t, c, 30*time.Millisecond)
	})
}

func TestAClockBeforeTheEpochRefillsAndServesWaiters(t *testing.T) {
	each(t, "1/s", func(t *testing.T, l limiter, c *clock.Virtual) {
		c.Set(time.Unix(-1000, 0))
		l.Allow()
		wait := take(t, l, 1).RetryAfter
		equal(t, "a wait of 2 s at most", wait <= 2*time.Second, true)
		startWaiter(t.Context(), l, 1).servedAfter(t, c, wait)
	})
}

// A recordingClock keeps every timer that it has set.
type recordingClock struct {
	*clock.Virtual
	timers []clock.Timer
}

func (c *recordingClock) AfterFunc(d time.Duration, f func()) clock.Timer {
	c.timers = append(c.timers, c.Virtual.AfterFunc(d, f))
	return c.timers[len(c.timers)-1]
}

func TestATimerIsSetAgainOnlyForANewTurnAndNoneIsLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &recordingClock{Virtual: clock.NewVirtual(start)}
		l := algorithms["token"](limit.Every(time.Second), limit.WithClock(c))
		l.Allow()
		w := startWaiter(t.Context(), l, 1)
		l.Allow()
		is(t, l.Block(t.Context(), time.Minute), nil)
		w.cancel()
		is(t, w.result(), context.Canceled)
		equal(t, "timers set", len(c.timers), 2)
		for _, timer := range c.timers {
			equal(t, "still pending", timer.Stop(), false)
		}
	})
}
