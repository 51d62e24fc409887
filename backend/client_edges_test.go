package backend_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/breaker"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

func TestAClientOfAMemoryHeedsItsBreakerAndItsLeases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := breaker.New(breaker.WithThreshold(1))
		_ = shared.Do(t.Context(), func(context.Context) error { return errDown })
		wantEqual(t, "degraded", decide(t, newClient(t, backend.NewMemory(), backend.WithBreaker(shared)), "k", tenDaily, 1).Degraded, true)

		m := backend.NewMemory()
		admitted(t, newClient(t, m, backend.WithLeases(24*time.Hour), backend.OnStoreCall(nil)), hot.Key, hotLimit, 100)
		wantEqual(t, "more was bought than spent", decide(t, m, hot.Key, hotLimit, 0).Used > 100, true)
	})
}

func TestABadSettlementNeverReachesTheStore(t *testing.T) {
	s := newFaultyStore()
	wantError(t, newClient(t, s).Settle(t.Context(), oneOfTen, limit.Decision{}, 1), backend.ErrInvalid)
	wantEqual(t, "calls", s.calls.Load(), 0)
}

func TestTakeAloneServesAChargeThatNamesTheImpliedStrategy(t *testing.T) {
	c := newClient(t, struct{ backend.Backend }{backend.NewMemory()}, backend.WithoutTimeout())
	named := oneOfTen
	named.Strategy = strategy.FixedWindow
	wantEqual(t, "used", decideAll(t, c, named)[0].Used, 1)
}

func TestABatchOfOneIsATakeOnlyIfItIsPlain(t *testing.T) {
	var ops []string
	c := newClient(t, backend.NewMemory(), backend.OnStoreCall(func(op string, _ time.Duration, _ error) { ops = append(ops, op) }))
	decideAll(t, c, oneOfTen)
	decideAll(t, c, backend.Charge{Peek: true})
	wantEqual(t, "calls", ops, []string{"take", "take_all"})
}

func TestAStoresErrorReachesACallerWithAStrategy(t *testing.T) {
	s := newFaultyStore()
	s.set(failWith(backend.ErrUnreadable))
	_, err := newClient(t, s, backend.WithStrategy(strategy.SlidingLog), backend.WithoutTimeout()).Take(t.Context(), "k", tenDaily, 1)
	wantError(t, err, backend.ErrUnreadable)
}

func TestACallerMayReuseItsBatchThoughTheStoreIsStillAtWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, thaw := newFaultyStore(), make(chan struct{})
		s.set(func(context.Context) error { <-thaw; return nil })
		batch := []backend.Charge{oneOfTen, hot}
		decideAll(t, newClient(t, lateStore{s}), batch...)
		clear(batch)
		close(thaw)
		synctest.Wait()
		wantEqual(t, "used", s.used(t, oneOfTen), 1)
	})
	onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
		c := newClient(t, b)
		trip(t, s, c)
		s.set(delay(10 * time.Millisecond))
		batch := []backend.Charge{oneOfTen, hot}
		_, _ = c.TakeAll(within(t, time.Millisecond), batch)
		clear(batch)
		time.Sleep(defaultTimeout)
		wantEqual(t, "used by a probe", s.used(t, oneOfTen), 1)
	})
}

// A lateStore decides a batch even after its context has ended.
type lateStore struct{ *faultyStore }

func (s lateStore) TakeAll(ctx context.Context, charges []backend.Charge) ([]limit.Decision, error) {
	return s.faultyStore.TakeAll(context.WithoutCancel(ctx), charges)
}

func TestAFallbackKnowsEachLimitsCapacity(t *testing.T) {
	closed, _, _ := inOutage(t, backend.Closed())
	leaky := func(l limit.Limit, cost int) time.Duration {
		return decideAll(t, closed, backend.Charge{Strategy: strategy.LeakyBucket, Limit: l, Cost: cost})[0].RetryAfter
	}
	none := limit.Per(0, time.Second)
	wantEqual(t, "waits", []time.Duration{leaky(limit.Unlimited(), 5), leaky(none, 1), leaky(none, 0)}, []time.Duration{time.Second, limit.Never, limit.Never})

	open, _, _ := inOutage(t, backend.Open())
	wantEqual(t, "allowed", []bool{decide(t, open, "k", tenDaily, 10).Allowed, decide(t, open, "k", none, 0).Allowed}, []bool{true, false})
}

func TestAnOpenFallbackBlocksOnlyTheBudgetThatWasNamed(t *testing.T) {
	c, _, _ := inOutage(t, backend.Open())
	bucket := tenDaily.WithBurst(5)
	wantError(t, c.Block(t.Context(), backend.Charge{Key: "k", Limit: bucket}, time.Hour), backend.ErrUnavailable)
	wantEqual(t, "blocked", []bool{decide(t, c, "k", bucket, 1).Blocked, decide(t, c, "k", tenDaily, 1).Blocked}, []bool{true, false})
}

func TestAShareWhosePeriodWouldOverflowRoundsItsCount(t *testing.T) {
	// 585 years wrap to less than one, which would be a valid period.
	c, _, _ := inOutage(t, backend.Share(585))
	wantEqual(t, "share", decide(t, c, "k", limit.MustParse("7/8760h burst 7"), 1).Limit, limit.MustParse("1/8760h burst 1"))
}

func TestASocketsErrorIsATimeoutOnlyIfItSaysSo(t *testing.T) {
	refused := errors.Join(backend.ErrUnavailable, &net.OpError{Err: errDown})
	wantEqual(t, "kinds", []string{backend.ErrorKind(refused), backend.ErrorKind(errors.Join(refused, context.DeadlineExceeded))}, []string{"unavailable", "timeout"})
}

// A lagging context is past its deadline, and has yet to say so.
type lagging struct{ context.Context }

func (lagging) Deadline() (time.Time, bool) { return time.Now(), true }

func TestASocketThatMeetsTheCallersDeadlineFirstIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFaultyStore()
		s.set(failWith(errDown))
		_, err := newClient(t, s, backend.WithoutTimeout()).Take(lagging{t.Context()}, "k", tenDaily, 1)
		wantError(t, err, context.DeadlineExceeded)
	})
}

func TestOnlyTheClientsOwnTimeoutIsCalledSilence(t *testing.T) {
	for want, f := range map[string]fault{
		"backend: the store is unavailable: context deadline exceeded": failWith(context.DeadlineExceeded),
		"backend: the store is unavailable: connection refused":        func(ctx context.Context) error { _ = hang(ctx); return errDown },
		"backend: contention on a key\ncontext deadline exceeded":      func(ctx context.Context) error { return errors.Join(backend.ErrContention, hang(ctx)) },
	} {
		onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
			s.set(f)
			wantEqual(t, "error", newClient(t, b).Reset(t.Context(), oneOfTen).Error(), want)
		})
	}
}
