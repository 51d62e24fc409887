package policy_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
)

func TestTheLongestWaitBindsOrElseTheLeastRemaining(t *testing.T) {
	p := build(t, config{Rules: []rule{
		{Name: "dry", Quota: dryRun("0/day")},
		{Name: "calls", Quota: quota("3/week")},
		{Name: "minute", Cost: tokens, Quota: quota("10/min")},
		{Name: "hour", Cost: tokens, Quota: quota("11/hour")},
	}})
	for _, step := range []struct {
		tokens int
		binds  string
		wait   time.Duration
	}{{1, "calls", 0}, {10, "minute", time.Minute}, {9, "minute", 0}, {2, "hour", time.Hour}, {11, "minute", limit.Never}} {
		v := p.take(request{tokens: step.tokens})
		o, _ := v.Rule(step.binds)
		equal(t, "decision", o.Decision, v.Decision)
		equal(t, "wait", step.wait, v.RetryAfter)
	}
}

func TestADryRunAloneRefusesNothing(t *testing.T) {
	p := build(t, config{Rules: []rule{{Name: "dry", Quota: dryRun("1/s")}}})
	p.take(ada)
	v := p.take(ada)
	equal(t, "verdict allowed, rule allowed, dry run", []bool{true, false, true}, []bool{v.Allowed, v.Rules[0].Allowed, v.Rules[0].DryRun})
	equal(t, "limit", limit.Unlimited(), v.Limit)
}

// lastDegraded marks the last decision of each batch.
type lastDegraded struct{ *backend.Memory }

func (b lastDegraded) TakeAll(ctx context.Context, charges []backend.Charge) ([]limit.Decision, error) {
	ds, err := b.Memory.TakeAll(ctx, charges)
	ds[len(ds)-1].Degraded = true
	return ds, err
}

func TestAVerdictIsDegradedIfAnyRuleIs(t *testing.T) {
	v := build(t, config{Backend: patient(t, lastDegraded{backend.NewMemory()}), Rules: numbered(2)}).take(ada)
	equal(t, "verdict and binding rule", []bool{true, false}, []bool{v.Degraded, v.Rules[0].Degraded})
}

var metered = []rule{
	{Name: "anonymous", When: func(r request) bool { return r.user == "" }, Quota: quota("1/s")},
	{Name: "calls", Key: user, Quota: quota("10/min")},
	{Name: "tokens", Key: user, Cost: tokens, Quota: quota("100/min")},
	{Name: "dry", Key: user, Cost: tokens, Quota: dryRun("50/min")},
}

func spending(tokens int) request { return request{user: "ada", tokens: tokens} }

func TestCancelRefundsWhatIsNotSettled(t *testing.T) {
	p := build(t, config{Rules: metered})
	p.take(spending(5))
	v := p.take(spending(40))
	slices.Reverse(v.Rules) // the caller's to change
	ended, cancel := context.WithCancel(ctx)
	cancel()
	must(t, v.Settle(ended, "tokens", 7))
	must(t, v.Settle(ended, "tokens", 9))
	equal(t, "used after Settle", []int{2, 12, 45}, p.used(ada))
	must(t, v.Cancel(ended))
	must(t, v.Settle(ended, "dry", 9))
	equal(t, "used after Cancel", []int{1, 12, 5}, p.used(ada))
}

func TestACostOfZeroPassesUntilADebtIsSettled(t *testing.T) {
	p := build(t, config{Rules: metered})
	for range 2 {
		must(t, p.take(spending(0)).Settle(ctx, "tokens", 99))
	}
	equal(t, "allowed", false, p.take(spending(0)).Allowed)
	equal(t, "used", []int{2, 198, 0}, p.used(ada))
}

func TestWhatWasNotSpentIsNotSettled(t *testing.T) {
	p := build(t, config{Rules: metered})
	p.take(spending(30))
	admitted := p.take(spending(30))
	must(t, admitted.Settle(ctx, "dry", 1))
	must(t, admitted.Settle(ctx, "anonymous", 1))
	if _, applied := admitted.Rule("anonymous"); applied {
		t.Error("a rule that did not apply has an outcome")
	}
	for _, v := range []policy.Verdict{p.take(spending(41)), p.peek(spending(1)), {}, {Decision: admitted.Decision, Rules: admitted.Rules}} {
		must(t, v.Settle(ctx, "calls", 5))
		must(t, v.Cancel(ctx))
	}
	equal(t, "used", []int{2, 60, 30}, p.used(ada))
	equal(t, "the zero verdict's policy", "", policy.Verdict{}.Policy())
}

func TestABadSettleIsAnErrorAndCanBePutRight(t *testing.T) {
	p := build(t, config{Rules: metered})
	v := p.take(spending(30))
	says(t, v.Settle(ctx, "token", 1), `rule "token": the policy has no such rule`)
	is(t, v.Settle(ctx, "tokens", -1), limit.ErrInvalidCost)
	must(t, v.Settle(ctx, "tokens", 1))
	equal(t, "used", []int{1, 1, 30}, p.used(ada))
}

func TestARefundWhoseReplyWasLostIsNotSentAgain(t *testing.T) {
	s := newSpy(clock.NewVirtual(start))
	s.loseReply = errors.New("connection reset")
	p := build(t, config{Backend: patient(t, s), Rules: metered})
	p.take(spending(20))
	v := p.take(spending(5))
	err := v.Cancel(ctx)
	is(t, err, s.loseReply)
	says(t, err, `rule "tokens"`)
	must(t, v.Cancel(ctx))
	equal(t, "used", []int{1, 20, 20}, p.used(ada))
}

func TestAnExactEstimateIsSettledWithoutTheBackend(t *testing.T) {
	s := newSpy(clock.NewVirtual(start))
	v := build(t, config{Backend: patient(t, s), Rules: metered}).take(spending(5))
	must(t, v.Settle(ctx, "tokens", 5))
	equal(t, "calls", 0, s.settles.Load())
}

func TestCancelAndSettleAreSafeToRepeatAndToRace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg, c := drawPolicy(t)
		p := build(t, cfg)
		for range 3 {
			p.take(drawRequest(t, c))
		}
		r := drawRequest(t, c)
		before, v := p.used(r), p.take(r)

		// Each rule must end at the cost that exactly one of the calls gave it.
		possible := make([][]int, len(before))
		var wg sync.WaitGroup
		for i, used := range before {
			possible[i] = []int{used}
			for _, actual := range rapid.SliceOfN(rapid.IntRange(0, 20), 0, 3).Draw(t, "actuals") {
				if v.Allowed && v.Rules[i].Allowed {
					possible[i] = append(possible[i], used+actual)
				}
				copied := v
				wg.Go(func() { _ = copied.Settle(ctx, cfg.Rules[i].Name, actual) })
			}
		}
		for range rapid.IntRange(1, 4).Draw(t, "cancels") {
			copied := v
			wg.Go(func() { _ = copied.Cancel(ctx) })
		}
		wg.Wait()

		after := p.used(r)
		for i, used := range after {
			if !slices.Contains(possible[i], used) {
				t.Fatalf("rule %d has %d used, want one of %v", i, used, possible[i])
			}
			must(t, errors.Join(v.Settle(ctx, cfg.Rules[i].Name, 50), v.Cancel(ctx)))
		}
		equal(t, "used after repeats", after, p.used(r))
	})
}
