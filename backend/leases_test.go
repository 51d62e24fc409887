package backend_test

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

const leaseLife = 100 * time.Millisecond

var (
	hotLimit = limit.Per(10_000, 24*time.Hour)
	hot      = backend.Charge{Key: "hot", Limit: hotLimit, Cost: 1}
)

// leasing returns a Client that has spent 100 of hot, and holds a lease for more.
func leasing(t *testing.T, s *faultyStore, b backend.Backend) *backend.Client {
	t.Helper()
	c := newClient(t, b, backend.WithLeases(leaseLife))
	admitted(t, c, hot.Key, hotLimit, 100)
	if used := s.used(t, hot); used < 110 {
		t.Fatalf("the store has charged %d for 100 calls, so there is no lease to speak of", used)
	}
	return c
}

func TestAHotKeyIsDecidedLocallyAndExactly(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := newClient(t, b, backend.WithLeases(leaseLife))
		for used := 3; used <= 10_000; used += 3 {
			d := decide(t, c, hot.Key, hotLimit, 3)
			if !d.Allowed || d.Used != used || d.Remaining != 10_000-used {
				t.Fatalf("with %d used: %+v", used, d)
			}
		}
		wantEqual(t, "admitted of the rest", admitted(t, c, hot.Key, hotLimit, 10_000), 1)
		if calls := s.calls.Load(); calls > 100 {
			t.Errorf("the store had %d calls, want 100 at most", calls)
		}
	})
}

func TestALeasedCallDoesNotAllocate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t, newFaultyStore(), backend.WithLeases(leaseLife))
		for _, l := range []limit.Limit{limit.Per(1e9, time.Hour), limit.Unlimited(), limit.Per(0, time.Hour)} {
			admitted(t, c, "k", l, 1000)
			wantEqual(t, "allocations", testing.AllocsPerRun(1000, func() { _, _ = c.Take(context.Background(), "k", l, 1) }), 0)
		}
	})
}

func TestColdKeysTakeNoLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFaultyStore()
		c := newClient(t, s, backend.WithLeases(leaseLife))
		for round := 1; round <= 20; round++ {
			for i := range 200 {
				admitted(t, c, strconv.Itoa(i), hotLimit, 3)
				wantEqual(t, "used", s.used(t, backend.Charge{Key: strconv.Itoa(i), Limit: hotLimit}), 3*round)
			}
			time.Sleep(leaseLife)
		}
	})
}

func TestWhatIsLeftGoesBackAndTheKeyCools(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		time.Sleep(leaseLife)
		synctest.Wait()
		wantEqual(t, "used after a life", s.used(t, hot), 100)
		time.Sleep(4 * leaseLife)
		admitted(t, c, hot.Key, hotLimit, 7)
		wantEqual(t, "used once cold", s.used(t, hot), 107)
	})
}

func TestABurstLeavesMostOfTheRestToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFaultyStore()
		c := newClient(t, s, backend.WithLeases(leaseLife))
		for spent := 100; spent <= 10_000; spent += 100 {
			admitted(t, c, hot.Key, hotLimit, 100)
			if held, rest := s.used(t, hot)-spent, 10_000-spent; held > rest/7 {
				t.Fatalf("a lease holds %d of the last %d", held, rest)
			}
		}
	})
}

func TestARefusedHotKeyStopsAsking(t *testing.T) {
	for st := strategy.TokenBucket; st <= strategy.SlidingLog; st++ {
		synctest.Test(t, func(t *testing.T) {
			s := newFaultyStore()
			c := newClient(t, s, backend.WithLeases(leaseLife), backend.WithStrategy(st))
			for range 1000 {
				admitted(t, c, "k", tenDaily, 10)
				wantEqual(t, "wait of a cost that cannot fit", decide(t, c, "k", tenDaily, 11).RetryAfter, limit.Never)
				time.Sleep(time.Millisecond)
			}
			if calls := s.calls.Load(); calls > 25 {
				t.Errorf("%v: the store had %d calls in 10 lives, want 25 at most", st, calls)
			}
			want := decideAll(t, s.memory, backend.Charge{Key: "k", Limit: tenDaily, Strategy: st})[0]
			wantEqual(t, "refusal", decide(t, c, "k", tenDaily, 1), want)
		})
	}
}

func TestRacersShareOnePurchase(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		s.set(delay(time.Millisecond))
		var passed atomic.Int64
		together(64, func() { passed.Add(int64(admitted(t, c, hot.Key, hotLimit, 300))) })
		wantEqual(t, "admitted", passed.Load()+int64(admitted(t, c, hot.Key, hotLimit, 1000)), 9900)
		if calls := s.calls.Load(); calls > 1000 {
			t.Errorf("the store had %d calls, want 1000 at most", calls)
		}
	})
}

func TestAPurchaseThatIsTooLargeRefusesAndBlocksNobody(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		decide(t, s.memory, hot.Key, hotLimit, 10_000-s.used(t, hot)-5)
		left := decide(t, c, hot.Key, hotLimit, 0)
		guarded, passed := hot, 0
		guarded.BlockFor = 48 * time.Hour
		for decideAll(t, c, guarded)[0].Allowed {
			passed++
		}
		if passed <= 5 || passed > left.Remaining {
			t.Errorf("%d passed, want the lease and the store's last 5", passed)
		}
		wantEqual(t, "used", s.used(t, hot), 10_000)
		calls := s.calls.Load()
		d := decideAll(t, c, guarded)[0]
		wantEqual(t, "blocked, wait and calls", fmt.Sprint(d.Blocked, d.RetryAfter, s.calls.Load()), fmt.Sprint(true, 48*time.Hour, calls))
	})
}

func TestACostAboveTheLeaseCanUseWhatIsLeftOfIt(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		wantEqual(t, "allowed", decide(t, leasing(t, s, b), hot.Key, hotLimit, 9900).Allowed, true)
	})
}

func TestAChangedLimitEndsTheLease(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		wantEqual(t, "admitted under a lower limit", admitted(t, c, hot.Key, limit.Per(105, 24*time.Hour), 50), 5)
		wantEqual(t, "remaining under a higher one", decide(t, c, hot.Key, limit.Per(100_000, 24*time.Hour), 0).Remaining, 99_895)
	})
}

func TestABlockEndsTheLease(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		here, there := leasing(t, s, b), leasing(t, s, b)
		noError(t, here.Block(t.Context(), hot, time.Minute))
		wantEqual(t, "blocked here at once", decide(t, here, hot.Key, hotLimit, 1).Blocked, true)
		time.Sleep(leaseLife)
		synctest.Wait()
		wantEqual(t, "blocked there within a life", decide(t, there, hot.Key, hotLimit, 1).Blocked, true)
		wantEqual(t, "used", s.used(t, hot), 200)
	})
}

func TestABlockThatIsHeardOfEndsTheLease(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		noError(t, s.memory.Block(t.Context(), hot, time.Minute))
		decideAll(t, c, backend.Charge{Key: hot.Key, Limit: hotLimit, Cost: 5000, Peek: true})
		wantEqual(t, "blocked", decide(t, c, hot.Key, hotLimit, 1).Blocked, true)
	})
}

func TestAHotKeyStillChecksItsCalls(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		_, err := c.Take(t.Context(), hot.Key, hotLimit, -5)
		wantError(t, err, limit.ErrInvalidCost)
		_, err = c.Take(within(t, 0), hot.Key, hotLimit, 1)
		wantError(t, err, context.DeadlineExceeded)
		wantEqual(t, "used", decide(t, c, hot.Key, hotLimit, 0).Used, 100)
	})
}

func TestAnAttackOnAFastBucketIsLittleLoadOnTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, l := newFaultyStore(), limit.MustParse("20k/s burst 20k")
		c, passed := newClient(t, s, backend.WithLeases(leaseLife)), 0
		decide(t, c, "k", l, 20_000)
		for range 10_000 {
			passed += admitted(t, c, "k", l, 5)
			time.Sleep(100 * time.Microsecond)
		}
		if calls := s.calls.Load(); calls > 2000 || passed < 17_000 {
			t.Errorf("%d passed in %d calls of the store, want 17000 at least in 2000 at most", passed, calls)
		}
	})
}

func TestAResetEndsTheLeaseAndTheRefusal(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		for range 2 {
			noError(t, c.Reset(t.Context(), hot))
			wantEqual(t, "admitted", admitted(t, c, hot.Key, hotLimit, 11_000), 10_000)
		}
		time.Sleep(time.Second)
		wantEqual(t, "used", s.used(t, hot), 10_000)
	})
}

func TestALeasedDecisionCanBeSettled(t *testing.T) {
	for st := strategy.TokenBucket; st <= strategy.SlidingLog; st++ {
		onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
			c := newClient(t, b, backend.WithLeases(leaseLife))
			ch := backend.Charge{Key: "k", Limit: hotLimit, Strategy: st, Cost: 2}
			if st == strategy.LeakyBucket {
				ch.Limit = hotLimit.WithBurst(10_000)
			}
			for i := range 60 {
				noError(t, c.Settle(t.Context(), ch, decideAll(t, c, ch)[0], 1+4*(i%2)))
				time.Sleep(time.Millisecond)
			}
			time.Sleep(leaseLife)
			synctest.Wait()
			wantEqual(t, st.String(), s.used(t, ch), 180)
		})
	}
}

func TestADebtEndsTheLeaseAndARefundTheRefusal(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		d := decide(t, c, hot.Key, hotLimit, 1)
		noError(t, c.Settle(t.Context(), hot, d, 9900))
		wantEqual(t, "admitted with nothing left", admitted(t, c, hot.Key, hotLimit, 50), 0)
		noError(t, c.Settle(t.Context(), hot, d, 0))
		wantEqual(t, "admitted after a refund", admitted(t, c, hot.Key, hotLimit, 50), 1)
	})
}

func TestLeasedBatchesAreAllOrNothing(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		tight := backend.Charge{Key: "tight", Limit: limit.Per(1000, time.Hour), Cost: 1}
		together(8, func() {
			for range 1000 {
				decideAll(t, c, hot, tight)
			}
		})
		if calls := s.calls.Load(); calls > 1000 {
			t.Errorf("the store had %d calls, want 1000 at most", calls)
		}
		// A cold key's refusal comes back after the lease that was held for it has ended.
		s.set(delay(60 * time.Millisecond))
		for range 3 {
			wantEqual(t, "the hot charge fits", decideAll(t, c, hot, backend.Charge{Key: "cold"})[0].Allowed, true)
		}
		time.Sleep(time.Second)
		wantEqual(t, "used", []int{s.used(t, hot), s.used(t, tight)}, []int{1100, 1000})
	})
}

func TestALeaseIsSpentInAnOutageAndThenTheFallbackAnswers(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		s.set(failWith(errDown))
		spent := 100
		for !decide(t, c, hot.Key, hotLimit, 1).Degraded {
			spent++
		}
		wantEqual(t, "admitted as the store's", spent, s.used(t, hot))
	})
}

func TestNoLeasedCallOutlastsItsTimeout(t *testing.T) {
	// Each of these needs a second or third step after a slow first.
	for name, call := range map[string]func(*testing.T, *backend.Client){
		"a return, then a take": func(t *testing.T, c *backend.Client) { decide(t, c, hot.Key, hotLimit, 5000) },
		"a block, then a return": func(t *testing.T, c *backend.Client) {
			noError(t, c.Block(t.Context(), hot, time.Second))
		},
		"refused purchases": func(t *testing.T, c *backend.Client) {
			together(8, func() {
				for range 30 {
					if took := timeOf(func() { decide(t, c, hot.Key, hotLimit, 1) }); took > defaultTimeout {
						t.Errorf("a call took %v", took)
					}
				}
			})
		},
	} {
		onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
			c := leasing(t, s, b)
			decide(t, s.memory, hot.Key, hotLimit, 10_000-s.used(t, hot))
			s.set(delay(70 * time.Millisecond))
			if took := timeOf(func() { call(t, c) }); took != defaultTimeout && name != "refused purchases" {
				t.Errorf("%s took %v, want %v", name, took, defaultTimeout)
			}
			time.Sleep(2 * defaultTimeout)
			wantEqual(t, "degraded by a store that answers in time", c.Degraded(), false)
		})
	}
}

func TestABuyerWhoLeavesLosesNoLease(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := leasing(t, s, b)
		bought := s.used(t, hot)
		admitted(t, c, hot.Key, hotLimit, bought-100)
		s.set(delay(10 * time.Millisecond))
		for range 2 { // the buyer, and one who waits for it
			_, err := c.Take(within(t, time.Millisecond), hot.Key, hotLimit, 1)
			wantError(t, err, context.DeadlineExceeded)
		}
		time.Sleep(20 * time.Millisecond)
		wantEqual(t, "wait of the next call", timeOf(func() { decide(t, c, hot.Key, hotLimit, 1) }), 0)
		time.Sleep(time.Second)
		wantEqual(t, "used", s.used(t, hot), bought+2)
	})
}
