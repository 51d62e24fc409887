package backend_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
)

// withLease runs test on a Client that has spent 100 of hot, and holds a lease for more.
func withLease(t *testing.T, test func(t *testing.T, s *faultyStore, c *backend.Client)) {
	synctest.Test(t, func(t *testing.T) {
		s := newFaultyStore()
		test(t, s, leasing(t, s, s))
		time.Sleep(time.Minute)
	})
}

// usedInTheEnd returns the usage of hot once every lease has gone back.
func usedInTheEnd(t *testing.T, s *faultyStore) int {
	time.Sleep(time.Second)
	return s.used(t, hot)
}

func TestALeasedBatchNeedsNoStoreAndOnlyAnEnforcedRefusalStopsIt(t *testing.T) {
	withLease(t, func(t *testing.T, s *faultyStore, c *backend.Client) {
		shut := backend.Charge{Key: "shut", Limit: limit.Per(0, time.Hour), Cost: 1}
		admitted(t, c, shut.Key, shut.Limit, 20)
		calls, dry := s.calls.Load(), shut
		dry.DryRun = true
		decideAll(t, c, shut, hot)
		wantEqual(t, "used with a dry run", decideAll(t, c, dry, hot)[1].Used, 101)
		decide(t, c, hot.Key, hotLimit, 0)
		wantEqual(t, "calls", s.calls.Load(), calls)
		wantEqual(t, "used", usedInTheEnd(t, s), 101)
	})
}

func TestALeaseIsSpentOnlyByABatchThatTheStorePasses(t *testing.T) {
	withLease(t, func(t *testing.T, s *faultyStore, c *backend.Client) {
		shut, peek := backend.Charge{Key: "shut"}, hot
		peek.Peek = true
		wantEqual(t, "used in a refused batch", decideAll(t, c, hot, shut)[0].Used, 100)
		decideAll(t, c, peek, shut)
		shut.DryRun = true
		decideAll(t, c, hot, shut)
		s.set(failWith(backend.ErrUnreadable))
		_, err := c.TakeAll(t.Context(), []backend.Charge{hot, shut})
		wantError(t, err, backend.ErrUnreadable)
		s.set(nil)
		wantEqual(t, "used", usedInTheEnd(t, s), 101)
	})
}

func TestALeaseOutlivesCallsThatCannotSpend(t *testing.T) {
	withLease(t, func(t *testing.T, s *faultyStore, c *backend.Client) {
		bought := s.used(t, hot)
		decideAll(t, c, backend.Charge{Key: hot.Key, Limit: hotLimit, Cost: 5000, Peek: true})
		decideAll(t, c, backend.Charge{Key: hot.Key, Limit: tenDaily, Peek: true})
		decideAll(t, c, backend.Charge{Key: hot.Key, Limit: hotLimit, Cost: 10_001}, oneOfTen)
		wantEqual(t, "charged by the store", s.used(t, hot), bought)
		noError(t, c.Settle(t.Context(), hot, decide(t, c, hot.Key, hotLimit, 1), 2))
		wantEqual(t, "charged after a small debt", s.used(t, hot), bought+1)
	})
}

func TestALeaseGoesBackAfterAResetOnlyIfThatFailed(t *testing.T) {
	withLease(t, func(t *testing.T, s *faultyStore, c *backend.Client) {
		calls := s.calls.Load()
		noError(t, c.Reset(t.Context(), hot))
		decide(t, s.memory, hot.Key, hotLimit, 50)
		wantEqual(t, "used", usedInTheEnd(t, s), 50)
		wantEqual(t, "calls", s.calls.Load(), calls+1)
	})
	withLease(t, func(t *testing.T, s *faultyStore, c *backend.Client) {
		s.set(func(context.Context) error { s.set(nil); return errDown })
		wantError(t, c.Reset(t.Context(), hot), backend.ErrUnavailable)
		wantEqual(t, "used", usedInTheEnd(t, s), 100)
	})
}

func TestAPanicInTheReturnOfALeaseEndsNoProcess(t *testing.T) {
	withLease(t, func(t *testing.T, s *faultyStore, _ *backend.Client) {
		bought := s.used(t, hot)
		s.set(func(context.Context) error { panic("bug") })
		wantEqual(t, "used", usedInTheEnd(t, s), bought)
	})
}

func TestWithoutTimeoutALeaseWaitsForTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFaultyStore()
		c := newClient(t, s, backend.WithLeases(time.Hour), backend.WithoutTimeout())
		admitted(t, c, hot.Key, hotLimit, 100)
		s.set(delay(time.Second))
		d := decide(t, c, hot.Key, hotLimit, 9900)
		wantEqual(t, "allowed, degraded", []bool{d.Allowed, d.Degraded}, []bool{true, false})
	})
}
