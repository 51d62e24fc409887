package backend_test

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/backendtest"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

type counters struct {
	mu    sync.Mutex // stands for the store's transaction
	clock clock.Clock
	used  map[string]int
}

func (s *counters) Take(ctx context.Context, key string, l limit.Limit, cost int) (limit.Decision, error) {
	c := backend.Charge{Key: key, Strategy: strategy.FixedWindow, Limit: l, Cost: cost}
	if err := cmp.Or(ctx.Err(), backend.Validate(c)); err != nil {
		return limit.Decision{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	d := limit.Decision{At: s.clock.Now(), Limit: l, RetryAfter: limit.Never}
	_, end := l.Window(d.At)
	window := fmt.Sprint(end.UnixNano(), ":", key)
	if need := max(cost, 1); need <= l.Count()-s.used[window] {
		d.Allowed, d.RetryAfter = true, 0
		s.used[window] += cost
	} else if need <= l.Count() {
		d.RetryAfter = end.Sub(d.At)
	}
	if d.Used, d.Remaining = s.used[window], max(l.Count()-s.used[window], 0); d.Used > 0 {
		d.ResetAfter = end.Sub(d.At)
	}
	return d, nil
}

func TestCounters(t *testing.T) {
	backendtest.Run(t, func(_ *testing.T, c clock.Clock) backend.Backend {
		return &counters{clock: c, used: map[string]int{}}
	})
}

// A backend with only Take gets the timeout, the breaker and the fallback too.
func ExampleBackend() {
	store := &counters{clock: clock.System(), used: map[string]int{}}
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
