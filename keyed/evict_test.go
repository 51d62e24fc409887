package keyed_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

// noRester hides a limiter's optional abilities.
type noRester struct{ limit.Limiter }

// A staged limiter runs hooks at the moments when a race would do harm.
type staged struct {
	limit.Limiter
	beforeAllow, afterAtRest func()
}

func (s staged) Allow() bool {
	if s.beforeAllow != nil {
		s.beforeAllow()
	}
	return s.Limiter.Allow()
}

func (s staged) AtRest() bool {
	if s.afterAtRest != nil {
		defer s.afterAtRest()
	}
	return s.Limiter.(limit.Rester).AtRest()
}

// once returns a function that calls f the first time only, even from within f.
func once(f func()) func() {
	var done atomic.Bool
	return func() {
		if !done.Swap(true) {
			f()
		}
	}
}

func TestAManagerThatEvictsDecidesAsOneThatNeverDoes(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		rapid.Check(t, func(t *rapid.T) {
			c := newClock()
			s := strategy.Strategy(rapid.IntRange(int(strategy.TokenBucket), int(strategy.SlidingLog)).Draw(t, "strategy"))
			l := limit.Per(rapid.IntRange(0, 7).Draw(t, "count"), time.Duration(rapid.IntRange(1, 9).Draw(t, "period"))*time.Second)
			factory, err := strategy.Factory[int](s, l, limit.WithClock(c))
			if err != nil {
				t.Fatal(err)
			}
			hide := rapid.Bool().Draw(t, "no Rester")
			m := newManager(func(key int) limit.Limiter {
				if hide {
					return noRester{factory(key)}
				}
				return factory(key)
			}, keyed.WithClock(c), keyed.WithIdle(time.Second), keyed.WithMaxKeys(3))
			kept := []limit.Limiter{factory(0), factory(1), factory(2), factory(3)}
			keys, ctx := rapid.IntRange(0, 3), context.Background()
			t.Repeat(map[string]func(*rapid.T){
				"advance": func(t *rapid.T) { c.Advance(time.Duration(rapid.IntRange(0, 50).Draw(t, "tenths")) * time.Second / 10) },
				"take": func(t *rapid.T) {
					key, cost := keys.Draw(t, "key"), rapid.IntRange(0, 4).Draw(t, "cost")
					got, err := m.Take(ctx, key, cost)
					if errors.Is(err, keyed.ErrFull) {
						for other, l := range kept {
							if other != key && l.(limit.Rester).AtRest() {
								t.Fatalf("ErrFull while key %d is at rest", other)
							}
						}
						return
					}
					want, _ := kept[key].Take(ctx, cost)
					if diff := cmp.Diff(want, got); diff != "" || err != nil {
						t.Fatalf("error %v, decision (-kept +evicting):\n%s", err, diff)
					}
				},
			})
			if c.Advance(time.Minute); m.Len() != 0 {
				t.Fatalf("%d keys outlive their rest", m.Len())
			}
		})
	})
}

func TestEvictionDoesNotRefillADailyLimit(t *testing.T) {
	c := newClock()
	m := keyed.New(buckets("1000/day", c), keyed.WithClock(c))
	admitted := 0
	for range 30 {
		for range 1000 {
			if m.Allow(1) {
				admitted++
			}
		}
		c.Advance(2 * time.Minute)
	}
	if admitted != 1040 {
		t.Errorf("%d admitted, want 1040", admitted)
	}
}

func TestAKeyGoesBetweenOneAndOneAndAHalfIdleTimesAfterItsLastUse(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		for phase := time.Duration(0); phase < 2*time.Minute; phase += 5 * time.Second {
			c := newClock()
			m := newManager(buckets("1/s", c), keyed.WithClock(c))
			m.Allow(1)
			c.Advance(phase)
			_, _ = m.Get(1)
			c.Advance(time.Minute - 1)
			wantKeys(t, m, 1)
			c.Advance(30*time.Second + 1)
			wantKeys(t, m)
		}
	})
}

func TestAKeyWithAWaiterStays(t *testing.T) {
	eachStorageInBubble(t, func(t *testing.T, newManager constructor) {
		// Only the Manager knows of this waiter: a peek shows the limiter at rest.
		var open atomic.Bool
		m := newManager(func(int) limit.Limiter {
			return limit.FromFunc(func(_ context.Context, cost int) (limit.Decision, error) {
				if cost == 0 || open.Load() {
					return limit.Decision{Allowed: true}, nil
				}
				return limit.Decision{RetryAfter: time.Hour}, nil
			})
		}, keyed.WithMaxKeys(1), keyed.ForgetWhenFull())
		done := make(chan error)
		go func() { done <- m.Wait(t.Context(), 1) }()
		time.Sleep(30 * time.Minute)
		m.Allow(2)
		wantKeys(t, m, 1)
		open.Store(true)
		if err := <-done; err != nil {
			t.Fatal(err)
		}
		time.Sleep(59 * time.Second)
		wantKeys(t, m, 1)
		time.Sleep(time.Minute)
		wantKeys(t, m)
	})
}

func TestAChargeDuringTheSweepKeepsTheKey(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		c := newClock()
		var m manager
		charged := false
		charge := once(func() { charged = m.Allow(1) })
		m = newManager(func(key int) limit.Limiter {
			return staged{Limiter: buckets("1/day", c)(key), afterAtRest: charge}
		}, keyed.WithClock(c))
		_, _ = m.Take(t.Context(), 1, 0)
		c.Advance(time.Hour)
		if !charged || m.Allow(1) {
			t.Error("the charge landed on an evicted limiter")
		}
	})
}

func TestACallThatStallsKeepsTheKey(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		c := newClock()
		stall := once(func() { c.Advance(time.Hour) })
		m := newManager(func(key int) limit.Limiter {
			return staged{Limiter: buckets("1/day", c)(key), beforeAllow: stall}
		}, keyed.WithClock(c))
		if !m.Allow(1) || m.Allow(1) {
			t.Error("the charge landed on an evicted limiter")
		}
	})
}

func TestTheLimitHoldsWhileCallsRaceWithTheSweep(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		// The limiters' clock stands still, while the Manager's races.
		const keys = 2000
		c := newClock()
		m := newManager(buckets("1/day", newClock()), keyed.WithClock(c))
		var admitted atomic.Int32
		for first := 0; first < keys; first += 20 {
			for key := first; key < first+20; key++ {
				_, _ = m.Take(t.Context(), key, 0)
			}
			c.Advance(time.Minute)
			race(3, func(i int) {
				if i == 0 {
					c.Advance(30 * time.Second)
					return
				}
				for key := first; key < first+20; key++ {
					if m.Allow(key) {
						admitted.Add(1)
					}
				}
			})
			for key := first; key < first+20; key++ {
				if m.Allow(key) {
					admitted.Add(1)
				}
				m.Remove(key)
			}
		}
		if admitted.Load() != keys || m.Len() != 0 {
			t.Errorf("%d admitted and %d keys left, want %d and 0", admitted.Load(), m.Len(), keys)
		}
	})
}

func TestAPeekMustShowRestBeyondDoubt(t *testing.T) {
	for name, test := range map[string]struct {
		peek limit.Decision
		err  error
		keys int
	}{
		"unused":      {peek: limit.Decision{Allowed: true}},
		"no capacity": {peek: limit.Decision{RetryAfter: limit.Never}},
		"used":        {peek: limit.Decision{Allowed: true, Used: 1}, keys: 1},
		"refilling":   {peek: limit.Decision{Allowed: true, ResetAfter: 1}, keys: 1},
		"refused":     {keys: 1},
		"blocked":     {peek: limit.Decision{Blocked: true, RetryAfter: limit.Never}, keys: 1},
		"degraded":    {peek: limit.Decision{Allowed: true, Degraded: true}, keys: 1},
		"failed":      {peek: limit.Decision{Allowed: true}, err: errors.New("down"), keys: 1},
	} {
		c := newClock()
		m := keyed.New(func(int) limit.Limiter {
			return noRester{limit.FromFunc(func(context.Context, int) (limit.Decision, error) { return test.peek, test.err })}
		}, keyed.WithClock(c))
		m.Allow(1)
		if c.Advance(time.Hour); m.Len() != test.keys {
			t.Errorf("%s: %d keys, want %d", name, m.Len(), test.keys)
		}
	}
}

func TestASilentPeekHoldsUpNeitherCallsNorOtherKeys(t *testing.T) {
	eachStorageInBubble(t, func(t *testing.T, newManager constructor) {
		m := newManager(func(key int) limit.Limiter {
			return noRester{limit.FromFunc(func(ctx context.Context, cost int) (limit.Decision, error) {
				if key == 0 && cost == 0 {
					<-ctx.Done()
				}
				return limit.Decision{Allowed: true}, ctx.Err()
			})}
		})
		m.Allow(0)
		m.Allow(1)
		time.Sleep(90 * time.Second)
		synctest.Wait()
		start := time.Now()
		if !m.Allow(0) || !m.Allow(2) || time.Since(start) != 0 {
			t.Error("calls waited for the sweep")
		}
		time.Sleep(2 * time.Second)
		wantKeys(t, m, 0, 2)
	})
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryReturnsOnceKeysAreAtRest(t *testing.T) {
	c := newClock()
	m := keyed.New(buckets("10/min", c), keyed.WithClock(c))
	before := heapInUse()
	for key := range 50_000 {
		m.Allow(key)
	}
	full := heapInUse() - before
	c.Advance(50 * 365 * 24 * time.Hour)
	if left := heapInUse() - before; left > full/20 || m.Len() != 0 {
		t.Errorf("%d of %d bytes and %d keys are left", left, full, m.Len())
	}
}

func TestAnAbandonedManagerIsCollected(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		m := newManager(buckets("1/day", newClock()))
		m.Allow(1)
		abandoned := weak.Make(m)
		runtime.GC()
		if abandoned.Value() != nil {
			t.Error("its timer keeps it reachable")
		}
	})
}

func TestAKeyGoesWhicheverVerbUsedIt(t *testing.T) {
	c := newClock()
	m := keyed.New(buckets("1/s", c), keyed.WithClock(c))
	if err := errors.Join(m.Wait(t.Context(), 1), m.WaitN(t.Context(), 2, 1), m.WaitN(t.Context(), 3, 0)); err != nil {
		t.Fatal(err)
	}
	c.Advance(time.Hour)
	wantKeys(t, m)
}

func TestAKeyIsNotListedWhileItIsBuiltNorKeptByACallThatGaveUpOnIt(t *testing.T) {
	c := newClock()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var m manager
	m = keyed.New(func(key int) limit.Limiter {
		if _, err := m.Take(ended, key, 1); !errors.Is(err, context.Canceled) {
			t.Errorf("Take failed with %v", err)
		}
		for key := range m.All() {
			t.Errorf("key %d is listed with no limiter", key)
		}
		return buckets("1/s", c)(key)
	}, keyed.WithClock(c))
	m.Allow(1)
	c.Advance(time.Hour)
	wantKeys(t, m)
}
