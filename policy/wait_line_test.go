package policy_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
)

func TestARefundOfABudgetThatNobodyWaitsForWakesNobody(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(bucket("10/s"))}}, func(t *testing.T, p subject) {
		p.take(spending(10))
		waiter := p.queue(ctx, spending(1))
		must(t, p.take(request{user: "bob", tokens: 1}).Cancel(ctx))
		equal(t, "waits", []time.Duration{100 * ms}, p.admittedAfter(waiter))
	})
}

func TestWaitersUnderDifferentRulesOfOneKeyAreNoPeers(t *testing.T) {
	under := func(name, text string) rule {
		return rule{Name: name, Key: user, Cost: tokens, When: func(r request) bool { return r.plan == name }, Quota: bucket(text)}
	}
	inBubble(t, config{Rules: []rule{under("reads", "10/s"), under("writes", "10/hour")}}, func(t *testing.T, p subject) {
		read, write := request{"ada", "reads", 10}, request{"ada", "writes", 10}
		p.take(write)
		stuck := p.queue(ctx, write)
		equal(t, "waits", []time.Duration{0, time.Second, time.Hour}, p.admittedAfter(p.queue(ctx, read), p.queue(ctx, read), stuck))
	})
}

func TestANewcomerStandsBehindItsPeersWhateverItsDryRuns(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(dryRun("1/s")), global(bucket("10/s"))}}, func(t *testing.T, p subject) {
		p.take(spending(10))
		first, second := p.queue(ctx, spending(10)), p.queue(ctx, spending(10))
		equal(t, "waits", []time.Duration{1000 * ms, 2000 * ms, 2100 * ms},
			p.admittedAfter(first, second, p.queue(ctx, request{user: "bob", tokens: 1})))
	})
}

func TestANewcomerStandsBehindAnotherTenantInTheFirstRulesLine(t *testing.T) {
	inBubble(t, config{Rules: []rule{global(bucket("10/s")), perUser(bucket("100/s"))}}, func(t *testing.T, p subject) {
		p.take(spending(10))
		large := p.queue(ctx, spending(10))
		time.Sleep(500 * ms)
		bob := request{user: "bob", tokens: 1}

		hurried, cancel := context.WithTimeout(ctx, 200*ms)
		defer cancel()
		w := <-p.queue(hurried, bob)
		is(t, w.err, context.DeadlineExceeded)
		equal(t, "allowed, remaining, wait", []any{false, 0, 500 * ms}, []any{w.Allowed, w.Remaining, w.RetryAfter})

		equal(t, "waits", []time.Duration{1000 * ms, 600 * ms}, p.admittedAfter(large, p.queue(ctx, bob)))
	})
}

func TestAWaiterWhoseStoreFailsGetsNoVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newSpy(clock.System())
		p := build(t, config{Clock: clock.System(), Backend: patient(t, store), Rules: []rule{perUser(bucket("1/s"))}})
		p.take(ada)
		waiter := p.queue(ctx, ada)
		store.refuse = errors.ErrUnsupported
		must(t, p.Reset(ctx, ada, "user"))
		w := <-waiter
		is(t, w.err, errors.ErrUnsupported)
		equal(t, "outcomes", 0, len(w.Rules))
	})
}

func TestACostThatCanNeverFitDoesNotStandInLine(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(bucket("10/s"))}}, func(t *testing.T, p subject) {
		p.take(spending(10))
		ahead := p.queue(ctx, spending(10))
		w := <-p.queue(ctx, spending(11))
		is(t, w.err, limit.ErrNever)
		equal(t, "waits", []time.Duration{0, time.Second}, append([]time.Duration{w.after}, p.admittedAfter(ahead)...))
	})
}

func TestANewcomerIsToldOfTheLongestLineAheadOfIt(t *testing.T) {
	for _, rules := range [][]rule{
		{perUser(bucket("10/10s")), global(bucket("100/s"))},
		{global(bucket("100/s")), perUser(bucket("10/10s"))},
	} {
		inBubble(t, config{Rules: rules, Plan: plan, Plans: policy.Plans{"pro": {"user": bucket("100/s")}}}, func(t *testing.T, p subject) {
			p.take(spending(10))
			p.take(request{"eve", "pro", 90})
			own, shared := p.queue(ctx, spending(10)), p.queue(ctx, request{"bob", "pro", 100})
			hurried, cancel := context.WithTimeout(ctx, 100*ms)
			defer cancel()
			equal(t, "wait", 10*time.Second, (<-p.queue(hurried, spending(1))).RetryAfter)
			p.admittedAfter(own, shared)
		})
	}
}

func TestANewcomerIsToldItsOwnWaitIfThatOutlastsTheLine(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(bucket("10/s"))}}, func(t *testing.T, p subject) {
		p.take(spending(10))
		ahead := p.queue(ctx, spending(1))
		hurried, cancel := context.WithTimeout(ctx, 500*ms)
		defer cancel()
		w := <-p.queue(hurried, spending(10))
		equal(t, "wait, time taken", []time.Duration{time.Second, 0}, []time.Duration{w.RetryAfter, w.after})
		p.admittedAfter(ahead)
	})
}
