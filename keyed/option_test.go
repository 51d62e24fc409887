package keyed_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
)

func TestAFullManagerRefusesNewKeysUntilOneIsAtRest(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		c, ctx := newClock(), t.Context()
		m := newManager(buckets("10/10s", c), keyed.WithClock(c), keyed.WithMaxKeys(2))
		_, _ = m.Take(ctx, 1, 1)
		_, _ = m.Take(ctx, 2, 5)
		_, takeErr := m.Take(ctx, 3, 1)
		_, getErr := m.Get(3)
		for i, err := range []error{takeErr, getErr, m.Wait(ctx, 3), m.WaitN(ctx, 3, 1)} {
			if !errors.Is(err, keyed.ErrFull) {
				t.Errorf("call %d failed with %v, want ErrFull", i, err)
			}
		}
		if m.Allow(3) || !m.Allow(2) {
			t.Error("want the new key refused and the old one served")
		}
		c.Advance(time.Second)
		m.Allow(3)
		wantKeys(t, m, 2, 3)
	})
}

func TestALimiterFromGetStaysForTheIdleTimeEvenWhenFull(t *testing.T) {
	c := newClock()
	m := keyed.New(buckets("1/110s", c), keyed.WithClock(c), keyed.WithMaxKeys(1))
	l, _ := m.Get(1)
	m.Allow(2)
	wantKeys(t, m, 1)
	if !l.Allow() || m.Allow(1) {
		t.Fatal("the charge landed on an evicted limiter")
	}
	c.Advance(110 * time.Second)
	m.Allow(2)
	wantKeys(t, m, 2)
}

func TestTheMaximumHoldsExactlyUnderRaces(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		for range 30 {
			m := newManager(buckets("100/day", newClock()), keyed.WithMaxKeys(10))
			var admitted atomic.Int32
			race(8, func(int) {
				for key := range 20 {
					if m.Allow(key) {
						admitted.Add(1)
					}
				}
			})
			wantKeys(t, m, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
			if admitted.Load() != 80 {
				t.Fatalf("%d admitted, want 80: a racer for a key with a place was refused", admitted.Load())
			}
		}
	})
}

func TestAFloodOnAFullManagerAsksAFewLimitersEach(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		const n = 3000
		c, asked := newClock(), 0
		factory := buckets("1/day", c)
		m := newManager(func(key int) limit.Limiter {
			return staged{Limiter: factory(key), afterAtRest: func() { asked++ }}
		}, keyed.WithClock(c), keyed.WithMaxKeys(n))
		for key := range 2 * n {
			m.Allow(key)
		}
		if asked > 100*n || m.Len() != n {
			t.Errorf("%d questions and %d keys after %d too many", asked, m.Len(), n)
		}
	})
}

func TestForgetWhenFullTakesAKeyAtRestAndThenTheLongestUnused(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		m := newManager(buckets("1/day", newClock()), keyed.WithMaxKeys(3), keyed.ForgetWhenFull())
		m.Allow(1)
		m.Allow(2)
		_, _ = m.Take(t.Context(), 3, 0)
		m.Allow(4)
		wantKeys(t, m, 1, 2, 4)
		m.Allow(1)
		m.Allow(5)
		wantKeys(t, m, 1, 4, 5)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := m.Take(ctx, 6, 1); !errors.Is(err, context.Canceled) {
			t.Errorf("a caller that had left got %v", err)
		}
		wantKeys(t, m, 1, 4, 5)
	})
}

func TestAFloodDoesNotFreeABusyKey(t *testing.T) {
	eachStorage(t, func(t *testing.T, newManager constructor) {
		c := newClock()
		m := newManager(buckets("1/day", c), keyed.WithClock(c), keyed.WithMaxKeys(100), keyed.ForgetWhenFull())
		m.Allow(-1)
		for key := range 3000 {
			if !m.Allow(key) || m.Allow(-1) || m.Len() > 100 {
				t.Fatalf("new key %d was refused, freed the busy key, or made %d keys", key, m.Len())
			}
		}
	})
}
