package policy_test

import (
	"context"
	"testing"
	"time"
)

func TestAWaitThatItsDeadlineRefusesStartsABlockAndDoesNotRenewIt(t *testing.T) {
	q := bucket("1/min")
	q.BlockFor = time.Hour
	inBubble(t, config{Rules: []rule{perUser(q)}}, func(t *testing.T, p subject) {
		p.take(ada)
		for _, left := range []time.Duration{time.Hour, 50 * time.Minute} {
			soon, cancel := context.WithTimeout(ctx, time.Second)
			v, err := p.Wait(soon, ada)
			cancel()
			is(t, err, context.DeadlineExceeded)
			equal(t, "blocked", true, v.Blocked)
			equal(t, "wait", left, v.RetryAfter)
			time.Sleep(10 * time.Minute)
		}
	})
}

func TestAWaitThatIsCancelledOrOnlyBehindOthersStartsNoBlock(t *testing.T) {
	q := bucket("10/10s")
	q.BlockFor = time.Hour
	inBubble(t, config{Rules: []rule{perUser(q)}}, func(t *testing.T, p subject) {
		p.take(spending(9))
		waiting, leave := context.WithCancel(ctx)
		large := p.queue(waiting, spending(10))
		soon, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := p.Wait(soon, spending(1))
		is(t, err, context.DeadlineExceeded)
		leave()
		is(t, (<-large).err, context.Canceled)
		equal(t, "allowed", true, p.peek(spending(1)).Allowed)
	})
}
