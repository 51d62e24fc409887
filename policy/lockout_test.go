package policy_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/policy"
)

func blocking(q policy.Quota) policy.Quota {
	q.BlockFor = time.Hour
	return q
}

// refused waits for r until a deadline that is too near.
func (s subject) refused(r request, patience time.Duration) policy.Verdict {
	s.t.Helper()
	soon, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	v, err := s.Wait(soon, r)
	is(s.t, err, context.DeadlineExceeded)
	return v
}

func TestAWaitThatItsDeadlineRefusesStartsABlockAndDoesNotRenewIt(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(blocking(bucket("1/min")))}}, func(t *testing.T, p subject) {
		p.take(ada)
		for _, left := range []time.Duration{time.Hour, 50 * time.Minute} {
			v := p.refused(ada, time.Second)
			equal(t, "blocked", true, v.Blocked)
			equal(t, "wait", left, v.RetryAfter)
			time.Sleep(10 * time.Minute)
		}
	})
}

func TestAWaitThatIsCancelledOrOnlyBehindOthersStartsNoBlock(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(blocking(bucket("10/10s")))}}, func(t *testing.T, p subject) {
		p.take(spending(9))
		waiting, leave := context.WithCancel(ctx)
		large := p.queue(waiting, spending(10))
		p.refused(spending(1), time.Second)
		leave()
		is(t, (<-large).err, context.Canceled)
		equal(t, "allowed", true, p.peek(spending(1)).Allowed)
	})
}

func TestADeadlineThatPassesInLineStartsABlockUnlessTheCostCanNeverFitByThen(t *testing.T) {
	for later, wantBlock := range map[string]bool{"": true, "tiny": false} {
		var current atomic.Value
		current.Store("")
		c := config{
			Rules: []rule{perUser(blocking(bucket("10/10s")))},
			Plans: policy.Plans{"tiny": {"user": blocking(bucket("1/10s"))}},
			Plan:  func(request) string { return current.Load().(string) },
		}
		inBubble(t, c, func(t *testing.T, p subject) {
			p.take(spending(10))
			waiting, leave := context.WithCancel(ctx)
			first, second := p.queue(waiting, spending(10)), p.queue(waiting, spending(10))
			time.AfterFunc(11*time.Second, func() { current.Store(later) })
			p.refused(spending(10), 12*time.Second)
			equal(t, "blocked", wantBlock, p.peek(ada).Blocked)
			leave()
			_, _ = <-first, <-second
		})
	}
}

func TestADeadlineBlocksNoDryRun(t *testing.T) {
	trial := rule{Name: "trial", Quota: blocking(dryRun("1/day"))}
	inBubble(t, config{Rules: []rule{perUser(blocking(bucket("1/min"))), trial}}, func(t *testing.T, p subject) {
		p.take(ada)
		p.refused(ada, time.Second)
		rules := p.peek(ada).Rules
		equal(t, "blocked", []bool{true, false}, []bool{rules[0].Blocked, rules[1].Blocked})
	})
}

func TestADeadlineAsksTheStoreOnlyAsOftenAsABlockNeeds(t *testing.T) {
	for name, c := range map[string]struct {
		other   policy.Quota
		batches int32
	}{
		"no rule blocks":            {bucket("9/min"), 1},
		"the rule that blocks fits": {blocking(bucket("9/min")), 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSpy(clock.System())
			p := build(t, config{Backend: patient(t, s), Rules: []rule{perUser(bucket("1/min")), global(c.other)}})
			p.take(ada)
			p.refused(ada, time.Second)
			equal(t, name, 1+c.batches, s.batches.Load())
		})
	}
}

// A lostBlock is a store at which something else happens in place of a Block.
type lostBlock struct {
	*spy
	instead func(*spy, backend.Charge) error
}

func (s lostBlock) Block(_ context.Context, c backend.Charge, _ time.Duration) error {
	return s.instead(s.spy, c)
}

func TestAWaiterStaysRefusedWhateverBecomesOfItsBlock(t *testing.T) {
	for name, instead := range map[string]func(*spy, backend.Charge) error{
		"the budget is reset": func(s *spy, c backend.Charge) error { return s.Reset(ctx, c) },
		"the store fails":     func(s *spy, _ backend.Charge) error { s.refuse = backend.ErrUnreadable; return s.refuse },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := lostBlock{newSpy(clock.System()), instead}
			p := build(t, config{Backend: patient(t, s), Rules: []rule{perUser(blocking(bucket("1/min")))}})
			p.take(ada)
			equal(t, name, time.Minute, p.refused(ada, time.Second).RetryAfter)
		})
	}
}
