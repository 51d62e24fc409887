package policy_test

import (
	"context"
	"testing"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/policy"
)

// throughTake returns the policy of one rule, over a backend that has no batches.
func throughTake(t *testing.T, r rule) subject {
	m := backend.NewMemory(backend.WithClock(clock.NewVirtual(start)))
	return build(t, config{Rules: []rule{r}, Plan: plan, Backend: patient(t, struct {
		backend.Backend
		backend.Blocker
	}{m, m})})
}

func TestAPeekOfOneThroughTakeIsExact(t *testing.T) {
	p := throughTake(t, perUser(quota("7/s burst 5")))
	p.take(spending(5))
	equal(t, "wait", p.take(ada).RetryAfter, p.peek(ada).RetryAfter)
}

func TestAPeekThroughTakeAtABlockedUnlimitedBudgetWaitsForTheBlock(t *testing.T) {
	p := throughTake(t, perUser(quota("1/day")))
	must(t, p.SetPlans(policy.Plans{"staff": {"user": quota("unlimited")}}))
	p.take(ada)
	must(t, p.Block(ctx, ada, "user", time.Hour))
	equal(t, "wait", time.Hour, p.peek(request{"ada", "staff", 2}).RetryAfter)
}

func TestARequestThatNoRuleAppliesToNeedsNoTake(t *testing.T) {
	p := throughTake(t, rule{When: func(request) bool { return false }, Quota: quota("0/s")})
	equal(t, "allowed", true, p.take(ada).Allowed)
}

func TestAWaitThatTakeNeverAnsweredGetsNoVerdict(t *testing.T) {
	gone, cancel := context.WithCancel(ctx)
	cancel()
	v, err := throughTake(t, perUser(quota("1/s"))).Wait(gone, ada)
	is(t, err, context.Canceled)
	equal(t, "outcomes", 0, len(v.Rules))
}
