package local_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/weir/weir/limit"
)

func TestCancelIsIdempotent(t *testing.T) {
	b, _ := newBucket("1/s burst 3")
	first := reserve(t, b, 1)
	reserve(t, b, 1)
	reserve(t, b, 1)
	for range 3 {
		first.Cancel()
	}
	equal(t, "passed", drain(b), 1)
}

func TestCancelIsNoRewindPastALaterReservation(t *testing.T) {
	b, _ := newBucket("1/s")
	rs := []limit.Reservation{reserve(t, b, 1), reserve(t, b, 1), reserve(t, b, 1)}
	rs[1].Cancel()
	rs = append(rs, reserve(t, b, 1), reserve(t, b, 1))
	for i, seconds := range []time.Duration{0, 1, 2, 1, 3} {
		equal(t, "delay", rs[i].Delay(), seconds*time.Second)
	}
}

func TestACancelledSlotCanBeTakenAheadOfALaterReservation(t *testing.T) {
	b, _ := newBucket("1/hour burst 10")
	first := reserve(t, b, 10)
	reserve(t, b, 3)
	equal(t, "allowed before", b.Allow(), false)
	first.Cancel()
	d := take(t, b, 4)
	equal(t, "decision", d, limit.Decision{Allowed: true, Remaining: 6, Used: 7, ResetAfter: 7 * time.Hour, At: start, Limit: d.Limit})
	equal(t, "passed", drain(b), 6)
}

func TestAFarReservationDoesNotShutOutARaisedLimit(t *testing.T) {
	for text, passed := range map[string]int{"20/s": 19, "unlimited": 1000} {
		b, _ := newBucket("1/hour")
		b.Allow()
		reserve(t, b, 1)
		is(t, b.SetLimit(limit.MustParse(text)), nil)
		equal(t, text, drain(b), passed)
	}
}

func TestReservingNothingHoldsNoPlace(t *testing.T) {
	b, _ := newBucket("1/s", limit.WithMaxWaiters(0))
	b.Allow()
	equal(t, "delay", reserve(t, b, 0).Delay(), time.Second)
}

func TestABlockDoesNotPushAWaiterOntoAReservation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := newBucket("1/s")
		b.Allow()
		w := startWaiter(t.Context(), b, 1)
		equal(t, "delay", reserve(t, b, 1).Delay(), 2*time.Second)
		is(t, b.Block(t.Context(), 1500*time.Millisecond), nil)
		w.servedAfter(t, c, 3*time.Second)
	})
}

func TestCancelReturnsOnlyWhatHasNotRefilled(t *testing.T) {
	b, c := newBucket("1/s burst 6")
	first, second, third := reserve(t, b, 2), reserve(t, b, 2), reserve(t, b, 2)
	c.Advance(3 * time.Second)
	take(t, b, 3)
	for _, step := range []struct {
		r    limit.Reservation
		used int
	}{{first, 6}, {third, 4}, {second, 3}} {
		step.r.Cancel()
		equal(t, "used", take(t, b, 0).Used, step.used)
	}
}

func TestCancellingAllInAnyOrderRestoresTheState(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		b, c := newBucket("3/s burst 5")
		take(t, b, rapid.IntRange(0, 5).Draw(rt, "used"))
		c.Advance(time.Duration(rapid.IntRange(0, 1e9).Draw(rt, "idle")))
		before := take(t, b, 0)
		var rs []limit.Reservation
		for _, cost := range rapid.SliceOf(rapid.IntRange(0, 3)).Draw(rt, "costs") {
			r := reserve(t, b, cost)
			rs = append(rs, r, r)
		}
		for _, r := range rapid.Permutation(rs).Draw(rt, "order") {
			r.Cancel()
		}
		if diff := cmp.Diff(before, take(t, b, 0)); diff != "" {
			rt.Fatalf("(-before +after):\n%s", diff)
		}
	})
}

func TestCancelMatchesAQueueThatRefillsItsOldestFirst(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		b, c := newBucket("1/s burst 1000")
		var left []int
		var rs []limit.Reservation
		for range 60 {
			cost := rapid.IntRange(1, 6).Draw(rt, "cost")
			switch rapid.IntRange(0, 4).Draw(rt, "step") {
			case 0:
				c.Advance(time.Duration(cost) * time.Second)
				for i := range left {
					left[i], cost = max(left[i]-cost, 0), max(cost-left[i], 0)
				}
			case 1:
				take(t, b, cost-1)
				b.Allow()
				left, rs = append(left, cost), append(rs, nil)
			case 2, 3:
				left, rs = append(left, cost), append(rs, reserve(t, b, cost))
			default:
				if i := len(rs) - cost; i >= 0 && rs[i] != nil {
					rs[i].Cancel()
					left[i] = 0
				}
			}
			want := 0
			for _, n := range left {
				want += n
			}
			if got := take(t, b, 0).Used; got != want {
				rt.Fatalf("used %d, want %d of %v", got, want, left)
			}
		}
	})
}

func TestAWaiterMovesUpOnlyAsFarAsTheReservationAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := newBucket("1/s")
		b.Allow()
		first := startWaiter(t.Context(), b, 1)
		equal(t, "delay", reserve(t, b, 1).Delay(), 2*time.Second)
		third, fourth := startWaiter(t.Context(), b, 1), startWaiter(t.Context(), b, 1)
		first.cancel()
		third.cancel()
		fourth.servedAfter(t, c, 3*time.Second)
	})
}

func TestCancelLetsAWaiterMoveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := newBucket("1/s")
		now, next := reserve(t, b, 1), reserve(t, b, 1)
		w := startWaiter(t.Context(), b, 1)
		now.Cancel()
		is(t, w.result(), errStillWaiting)
		next.Cancel()
		is(t, w.result(), nil)
	})
}

func TestAReservationKeepsItsTimeWhenAWaiterAheadIsDelayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := newBucket("1/s")
		b.Allow()
		w := startWaiter(t.Context(), b, 1)
		reserve(t, b, 1)
		is(t, b.SetLimit(limit.Every(10*time.Second)), nil)
		w.servedAfter(t, c, 20*time.Second)
	})
}

func TestReserveSaysWhyItCannot(t *testing.T) {
	b, _ := newBucket("1/366d burst 60", limit.WithMaxWaiters(2))
	refused := func(cost int, want error) {
		t.Helper()
		_, err := b.Reserve(t.Context(), cost)
		is(t, err, want)
	}
	refused(-1, limit.ErrInvalidCost)
	refused(61, limit.ErrNever)
	reserve(t, b, 60)
	reserve(t, b, 60)
	refused(60, limit.ErrQueueFull) // over 100 years away
	reserve(t, b, 1)
	refused(1, limit.ErrQueueFull)
}

func TestAReservationThatFitsNowNeedsNoPlaceInTheQueue(t *testing.T) {
	b, _ := newBucket("1/s", limit.WithMaxWaiters(0))
	equal(t, "delay", reserve(t, b, 1).Delay(), 0)
}

func TestAReservationMayBeExactlyACenturyAway(t *testing.T) {
	b, _ := newBucket("1/8766h burst 100")
	reserve(t, b, 100)
	equal(t, "delay", reserve(t, b, 100).Delay(), 100*8766*time.Hour)
}

func TestCancellingWhatWasNeverCountedDoesNothing(t *testing.T) {
	b, _ := newBucket("unlimited")
	reserve(t, b, 5).Cancel()
	equal(t, "at rest", b.AtRest(), true)
}

func TestAReservationWhoseTimeHasComeIsStillRefunded(t *testing.T) {
	b, c := newBucket("1/s")
	b.Allow()
	r := reserve(t, b, 1)
	c.Advance(time.Second)
	r.Cancel()
	equal(t, "passed", drain(b), 1)
}

func TestCallsPassOnceTheLastReservationHasRefilled(t *testing.T) {
	b, c := newBucket("1/s")
	b.Allow()
	reserve(t, b, 1)
	c.Advance(2 * time.Second)
	equal(t, "Allow", b.Allow(), true)
	reserve(t, b, 1)
	c.Advance(2 * time.Second)
	equal(t, "Take", take(t, b, 1).Allowed, true)
}

func TestCallsThatSpendNothingDoNotShrinkARefund(t *testing.T) {
	b, _ := newBucket("3/s")
	r := reserve(t, b, 3)
	for _, text := range []string{"3/s", "unlimited"} {
		is(t, b.SetLimit(limit.MustParse(text)), nil)
		b.Allow()
		take(t, b, 1)
	}
	r.Cancel()
	equal(t, "used", take(t, b, 0).Used, 0)
}

func TestALimiterWithAReservationToComeIsNotAtRest(t *testing.T) {
	b, c := newBucket("1/hour")
	b.Allow()
	reserve(t, b, 1)
	is(t, b.SetLimit(limit.Every(time.Second)), nil)
	c.Advance(time.Minute)
	equal(t, "at rest", b.AtRest(), false)
}
