package policy_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/strategy"
)

func TestAQuotaIsEncodedWithoutItsUnsetFields(t *testing.T) {
	data, err := json.Marshal(dryRun("5/s"))
	must(t, err)
	equal(t, "JSON", `{"limit":"5/s","dry_run":true}`, string(data))
}

func TestAMisplacedValueIsQuotedAsItWasWritten(t *testing.T) {
	for data, want := range map[string]string{
		`1000000000`:          "not 1000000000",
		`["10/s"]`:            "not a list",
		`[{"limit": "10/s"}]`: "not a list",
		`{"limit": "5/s", "block_for": "1d in Asia/Tokyo"}`: `not "1d in Asia/Tokyo"`,
	} {
		says(t, new(policy.Quota).UnmarshalJSON([]byte(data)), want)
	}
}

func TestARuleNameMayFillAKey(t *testing.T) {
	name := strings.Repeat("n", backend.MaxKeyLen-len("//all"))
	equal(t, "allowed", true, build(t, config{Rules: []rule{{Name: name, Quota: quota("1/s")}}}).take(ada).Allowed)
}

func TestALimitThatCountsNothingKeepsTheStrategyThatItNames(t *testing.T) {
	p := build(t, config{Rules: []rule{perUser(quota("5/s"))}, Plan: plan, Plans: policy.Plans{
		"staff": {"user": {Limit: limit.Unlimited(), Strategy: strategy.SlidingLog}},
	}})
	must(t, p.Block(ctx, ada, "user", time.Hour))
	equal(t, "allowed", true, p.take(request{user: "ada", plan: "staff"}).Allowed)
}

func TestBadPlansAreNamedBeforeAMissingPlanFunction(t *testing.T) {
	p := build(t, config{Rules: []rule{perUser(quota("5/s"))}})
	says(t, p.SetPlans(policy.Plans{"pro": {"typo": quota("9/s")}}), `rule "typo"`)
}

func TestAHealthyClientIsNotDegraded(t *testing.T) {
	p := build(t, config{Backend: patient(t, backend.NewMemory()), Rules: []rule{perUser(quota("5/s"))}})
	equal(t, "degraded", false, p.Degraded())
}

func TestTheFirstOfRulesThatTieBinds(t *testing.T) {
	p := build(t, config{Rules: []rule{perUser(quota("5/s")), global(quota("5/min"))}})
	equal(t, "limit", "5/s", p.take(ada).Limit.String())
	equal(t, "limit of a refusal", "5/s", p.take(spending(6)).Limit.String())
}

func TestAVerdictTellsWhichRulesApplied(t *testing.T) {
	v := build(t, config{Rules: []rule{perUser(quota("5/s"))}}).take(ada)
	_, own := v.Rule("user")
	_, other := v.Rule("global")
	equal(t, "found", []bool{true, false}, []bool{own, other})
	equal(t, "the zero verdict is a peek", false, policy.Verdict{}.Peeked())
}

func TestSettlingAtZeroRefundsEverything(t *testing.T) {
	p := build(t, config{Rules: []rule{perUser(quota("5/s"))}})
	must(t, p.take(ada).Settle(ctx, "user", 0))
	equal(t, "used", []int{0}, p.used(ada))
}

func TestAnUnlimitedRuleIsSettledWithoutTheBackend(t *testing.T) {
	store := newSpy(clock.NewVirtual(start))
	p := build(t, config{Backend: patient(t, store), Rules: []rule{perUser(policy.Quota{Limit: limit.Unlimited()})}})
	must(t, p.take(ada).Settle(ctx, "user", 7))
	equal(t, "settlements", 0, store.settles.Load())
}

// firstDegraded marks only the first decision of each batch.
type firstDegraded struct{ *backend.Memory }

func (s firstDegraded) TakeAll(ctx context.Context, charges []backend.Charge) ([]limit.Decision, error) {
	decisions, err := s.Memory.TakeAll(ctx, charges)
	if err == nil {
		decisions[0].Degraded = true
	}
	return decisions, err
}

func TestALaterRuleDoesNotHideADegradedOne(t *testing.T) {
	p := build(t, config{Backend: patient(t, firstDegraded{backend.NewMemory()}), Rules: []rule{perUser(quota("5/s")), global(quota("2/s"))}})
	equal(t, "degraded", true, p.take(ada).Degraded)
}

func TestABackendWithOnlyTakeServesARuleWhoseLimitsAreInPlans(t *testing.T) {
	p := build(t, config{
		Backend: patient(t, takeOnly{backend.NewMemory()}), Rules: []rule{{Name: "user"}},
		Plan: plan, Plans: policy.Plans{"free": {"user": quota("5/s")}},
	})
	equal(t, "remaining", 4, p.take(request{plan: "free"}).Remaining)
}

func TestAPeekThroughTakeAloneKeepsABlocksWait(t *testing.T) {
	for _, text := range []string{"5/s", "5/s burst 5"} {
		p := build(t, config{Backend: patient(t, longBlock{}), Rules: []rule{perUser(quota(text))}})
		equal(t, text, time.Hour, p.peek(spending(3)).RetryAfter)
	}
}

// longBlock refuses for longer than its usage lasts.
type longBlock struct{}

func (longBlock) Take(context.Context, string, limit.Limit, int) (limit.Decision, error) {
	return limit.Decision{Blocked: true, RetryAfter: time.Hour, ResetAfter: time.Second}, nil
}

func TestAPeekThroughTakeAloneReturnsTheStoresError(t *testing.T) {
	p := build(t, config{Backend: patient(t, takeOnly{backend.NewMemory()}), Rules: []rule{perUser(quota("5/s"))}})
	ended, cancel := context.WithCancel(ctx)
	cancel()
	_, err := p.Peek(ended, spending(3))
	is(t, err, context.Canceled)
}
