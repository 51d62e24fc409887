package policy_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
)

func TestAWaiterThatWentToAnotherLineComesBackAtTheEnd(t *testing.T) {
	inBubble(t, config{Rules: []rule{global(bucket("10/s")), perUser(bucket("100/s"))}}, func(t *testing.T, p subject) {
		p.take(spending(10))
		small := p.queue(ctx, spending(1))
		must(t, p.Block(ctx, ada, "user", 600*ms))
		time.Sleep(200 * ms)
		large := p.queue(ctx, request{user: "bob", tokens: 10})
		equal(t, "waits", []time.Duration{800 * ms, 1100 * ms}, p.admittedAfter(large, small))
	})
}

func TestANewcomerStandsInTheCrowdedLineThoughAnotherRuleBinds(t *testing.T) {
	rules := []rule{global(bucket("10/s")), {Name: "user", Key: user, Quota: bucket("2/s")}}
	inBubble(t, config{Rules: rules}, func(t *testing.T, p subject) {
		p.take(spending(10))
		large := p.queue(ctx, spending(10))
		time.Sleep(500 * ms)
		small := p.queue(ctx, request{user: "bob", tokens: 1})
		equal(t, "waits", []time.Duration{1000 * ms, 600 * ms}, p.admittedAfter(large, small))
	})
}

// A stallingStore is a Memory that can be told to be slow, once.
type stallingStore struct {
	*backend.Memory
	stall atomic.Int64
}

func (s *stallingStore) TakeAll(ctx context.Context, charges []backend.Charge) ([]limit.Decision, error) {
	time.Sleep(time.Duration(s.stall.Swap(0)))
	return s.Memory.TakeAll(ctx, charges)
}

func TestANewcomerDoesNotOvertakeAWaiterWhoIsAskingTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &stallingStore{Memory: backend.NewMemory()}
		p := build(t, config{Clock: clock.System(), Backend: patient(t, store), Rules: []rule{global(bucket("10/s")), perUser(bucket("100/s"))}})
		p.take(spending(10))
		large := p.queue(ctx, spending(10))
		store.stall.Store(int64(100 * ms))
		time.Sleep(1050 * ms)
		small := p.queue(ctx, request{user: "bob", tokens: 1})
		equal(t, "waits", []time.Duration{1100 * ms, 150 * ms}, p.admittedAfter(large, small))
	})
}

// A creepingClock moves between any two readings, as a real one does.
type creepingClock struct {
	clock.Clock
	readings atomic.Int64
}

func (c *creepingClock) Now() time.Time { return c.Clock.Now().Add(time.Duration(c.readings.Add(1))) }

func TestAWaiterGivesUpOnceNewPlansCanNeverAdmitIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, config{
			Clock: &creepingClock{Clock: clock.System()}, Rules: []rule{perUser(bucket("1/s"))},
			Plan: plan, Plans: policy.Plans{"pro": {"user": bucket("10/s")}},
		})
		r := request{"ada", "pro", 10}
		p.take(r)
		waiting, cancel := context.WithCancel(ctx)
		waiter := p.queue(waiting, r)
		must(t, p.SetPlans(policy.Plans{"pro": {"user": bucket("5/s")}}))
		synctest.Wait()
		cancel()
		is(t, (<-waiter).err, limit.ErrNever)
	})
}
