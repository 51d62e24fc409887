package backend_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
)

func TestSmallWaitersDoNotOvertakeALargeOne(t *testing.T) {
	for _, b := range []func() backend.Backend{onlyTake, func() backend.Backend { return backend.NewMemory() }} {
		synctest.Test(t, func(t *testing.T) {
			l, start := newClient(t, b()).Limiter("k", limit.MustParse("1/s burst 5")), time.Now()
			noError(t, l.WaitN(t.Context(), 3))
			var wg sync.WaitGroup
			served := make([]time.Duration, 3)
			for i, cost := range []int{5, 1, 1} {
				wg.Go(func() {
					wantError(t, l.WaitN(t.Context(), cost), nil)
					served[i] = time.Since(start)
				})
				synctest.Wait()
			}
			wantError(t, l.WaitN(t.Context(), -1), limit.ErrInvalidCost)
			wg.Wait()
			wantEqual(t, "served at", served, []time.Duration{3 * time.Second, 4 * time.Second, 5 * time.Second})
		})
	}
}

func TestALimitersBlockHoldsAcrossTheFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := backend.NewMemory()
		var here limit.Blocker = newClient(t, store).Limiter("k", tenDaily)
		there := newClient(t, store).Limiter("k", tenDaily)
		noError(t, here.Block(t.Context(), time.Minute))
		wantError(t, there.Wait(within(t, time.Second)), context.DeadlineExceeded)
		wantEqual(t, "wait", timeOf(func() { noError(t, there.Wait(t.Context())) }), time.Minute)
		wantEqual(t, "at rest with usage in the store", there.AtRest(), true)
		if _, ok := here.(limit.Reserver); ok {
			t.Error("a Limiter is a Reserver")
		}
	})
}

func TestAWaitThatCannotSucceedDoesNotStandInLine(t *testing.T) {
	for _, c := range []struct {
		store func() backend.Backend
		cost  int
		want  error
	}{
		{func() backend.Backend { return backend.NewMemory() }, 6, limit.ErrNever},
		{onlyTake, -1, limit.ErrInvalidCost},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := newClient(t, c.store()).Limiter("k", limit.MustParse("1/s burst 5"))
			noError(t, l.WaitN(t.Context(), 5))
			var wg sync.WaitGroup
			wg.Go(func() { wantError(t, l.Wait(t.Context()), nil) })
			synctest.Wait()
			wantEqual(t, "wait", timeOf(func() { wantError(t, l.WaitN(t.Context(), c.cost), c.want) }), 0)
			wg.Wait()
		})
	}
}
