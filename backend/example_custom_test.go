package backend_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/backendtest"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
)

type counters struct {
	mu    sync.Mutex // stands for the store's transaction
	clock clock.Clock
	used  map[string]int
	ends  map[string]time.Time
}

func (s *counters) Take(ctx context.Context, key string, l limit.Limit, cost int) (limit.Decision, error) {
	if err := cmp.Or(ctx.Err(), backend.Validate(backend.Charge{Key: key, Limit: l, Cost: cost})); err != nil {
		return limit.Decision{}, err
	} else if l.Burst() > 0 {
		return limit.Decision{}, fmt.Errorf("counters: %v has a burst: %w", l, errors.ErrUnsupported)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	d := limit.Decision{At: s.clock.Now(), Limit: l}
	used, end := s.used[key], s.ends[key]
	if !d.At.Before(end) {
		used = 0
		_, end = l.Window(d.At)
	}
	if d.Allowed = max(cost, 1) <= l.Count()-used; d.Allowed && cost > 0 {
		used += cost
		s.used[key], s.ends[key] = used, end
	}
	if d.Used, d.Remaining = used, max(l.Count()-used, 0); used > 0 {
		d.ResetAfter = end.Sub(d.At)
	}
	if max(cost, 1) > l.Count() {
		d.RetryAfter = limit.Never
	} else if !d.Allowed {
		d.RetryAfter = d.ResetAfter
	}
	return d, nil
}

func TestCounters(t *testing.T) {
	backendtest.Run(t, func(_ *testing.T, c clock.Clock) backend.Backend {
		return &counters{clock: c, used: map[string]int{}, ends: map[string]time.Time{}}
	})
}

// A backend with only Take gets the timeout, the breaker and the fallback too.
func ExampleBackend() {
	store := &counters{clock: clock.System(), used: map[string]int{}, ends: map[string]time.Time{}}
	client, err := backend.NewClient(store)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(client.Limiter("user:42", limit.MustParse("5/min")).Allow())

	_, err = backend.NewClient(store, backend.WithLeases(100*time.Millisecond))
	fmt.Println(err)
	// Output:
	// true
	// backend: *backend_test.counters has no Settle, which WithLeases needs: unsupported operation
}
