package policy_test

import (
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/strategy"
)

func on(plan string, tokens int) request { return request{user: "ada", plan: plan, tokens: tokens} }

func TestUsageSurvivesAChangeOfPlan(t *testing.T) {
	eachStrategy(t, func(t *testing.T, quota func(int, time.Duration) policy.Quota) {
		pro := quota(100_000, 24*time.Hour)
		pro.Strategy = 0
		p := build(t, config{
			Rules: []rule{{Name: "daily", Key: user, Cost: tokens, Quota: quota(1000, 24*time.Hour)}},
			Plan:  plan, Plans: policy.Plans{"pro": {"daily": pro}, "basic": nil},
		})
		p.take(on("", 900))
		equal(t, "left", []int{100, 99_100}, []int{p.peek(on("basic", 1)).Remaining, p.peek(on("pro", 1)).Remaining})
	})
}

func TestAPlanInheritsOnlyTheStrategy(t *testing.T) {
	own := policy.Quota{Limit: limit.MustParse("1/day"), Strategy: strategy.LeakyBucket, DryRun: true, BlockFor: time.Hour}
	p := build(t, config{Rules: []rule{{Name: "a", Quota: own}}, Plan: plan, Plans: policy.Plans{"pro": {"a": quota("2/s")}}})
	p.take(on("pro", 1))
	v := p.take(on("pro", 1))
	equal(t, "allowed", false, v.Allowed)
	equal(t, "wait", 500*time.Millisecond, v.RetryAfter)
}

func TestADryRunOrABlockThatNoPlanWouldInheritIsAnError(t *testing.T) {
	for _, own := range []policy.Quota{{DryRun: true}, {BlockFor: time.Hour}} {
		_, err := policy.New(config{Rules: []rule{{Name: "a", Quota: own}}, Plan: plan, Plans: policy.Plans{"pro": {"a": quota("2/s")}}})
		says(t, err, `rule "a": the limit is missing, so DryRun and BlockFor would be ignored`)
	}
}

func TestWithNoPlanFunctionTheRulesOwnQuotasApply(t *testing.T) {
	p := build(t, config{Rules: []rule{{Name: "a", Quota: quota("3/s")}}, Plans: policy.Plans{"pro": {"a": quota("9/s")}}})
	equal(t, "left", 2, p.take(on("pro", 1)).Remaining)
}

func TestALimitThatCountsNothingSharesItsRulesBudget(t *testing.T) {
	for _, free := range []policy.Quota{quota("9/day burst 9"), {Limit: limit.MustParse("9/day"), Strategy: strategy.SlidingLog}} {
		p := build(t, config{Rules: []rule{{Name: "a", Key: user, Cost: tokens, Quota: quota("unlimited")}}, Plan: plan, Plans: policy.Plans{
			"free": {"a": free}, "suspended": {"a": quota("0/s")}, "abroad": {"a": quota("0/day in Asia/Tokyo")},
		}})
		p.take(on("free", 4))
		equal(t, "allowed", []bool{true, false, false}, []bool{p.take(on("", 99)).Allowed, p.take(on("suspended", 1)).Allowed, p.take(on("abroad", 1)).Allowed})
		for _, plan := range []string{"", "suspended", "free"} {
			equal(t, "used on "+plan, []int{4}, p.used(on(plan, 1)))
		}
		must(t, p.Block(ctx, on("", 1), "a", time.Hour))
		equal(t, "blocked", true, p.take(on("free", 1)).Blocked)
	}
}

func TestAPlanMayNameAnotherStrategy(t *testing.T) {
	p := build(t, config{Rules: []rule{{Name: "a", Quota: quota("1/s")}}, Plan: plan, Plans: policy.Plans{"pro": {"a": bucket("4/s burst 1")}}})
	p.take(on("pro", 1))
	equal(t, "wait", 250*time.Millisecond, p.take(on("pro", 1)).RetryAfter)
}

func TestARuleWithNoLimitNeedsARequestWithAPlan(t *testing.T) {
	p := build(t, config{
		Rules: []rule{{Name: "monthly", When: func(r request) bool { return r.user != "" }}},
		Plan:  plan, Plans: policy.Plans{"free": {"monthly": quota("1/month")}},
	})
	_, err := p.Take(ctx, ada)
	is(t, err, policy.ErrUnknownPlan)
	says(t, err, `rule "monthly": unknown plan "": the request has no plan, and the rule no limit of its own`)
	equal(t, "allowed where the rule does not apply", true, p.take(request{}).Allowed)
}

func TestBadPlansChangeNothingAndNameTheFault(t *testing.T) {
	ok := quota("7/s")
	p := build(t, config{
		Rules: []rule{{Name: "rate", Quota: quota("9/s")}, {Name: "log", Quota: policy.Quota{Strategy: strategy.SlidingLog}}},
		Plan:  plan, Plans: policy.Plans{"free": {"log": quota("3/s")}},
	})
	for want, plans := range map[string]policy.Plans{
		`rule "log": the limit is missing, and there is no plan`: nil,
		`plan "pro": rule "log": the limit is missing`:           {"free": {"log": ok}, "pro": {}},
		`plan "free": rule "rate": the limit is missing`:         {"free": {"log": ok, "rate": {DryRun: true}}},
		`plan "free": rule "raet": the policy has no such rule`:  {"free": {"log": ok, "raet": ok}},
		`plan "free": rule "log": strategy: sliding_log: limit`:  {"free": {"log": quota("7/s burst 2")}},
		`plan "": that name stands for`:                          {"": {"log": ok}},

		`rule "rate": "9/s" in its own quota implies fixed_window, but "7/s burst 2" in plan "free" implies token_bucket`: {
			"free": {"log": ok, "rate": quota("7/s burst 2")},
		},
	} {
		says(t, p.SetPlans(plans), want)
		equal(t, "left", 3, p.peek(on("free", 1)).Remaining)
	}
}

func TestAPolicyKeepsNoneOfItsCallersMapsOrSlices(t *testing.T) {
	c := config{Rules: numbered(1), Plan: plan, Plans: policy.Plans{"free": {"0": quota("3/s")}}}
	p := build(t, c)
	c.Rules[0].Cost, c.Plans["free"]["0"] = func(request) int { return 2 }, quota("9/s")
	equal(t, "left", 2, p.take(on("free", 1)).Remaining)
}

func TestNoRequestSeesHalfOfASetOfPlans(t *testing.T) {
	both := func(text string) policy.Plans { return policy.Plans{"free": {"0": quota(text), "1": quota(text)}} }
	p := build(t, config{Rules: numbered(2), Plan: plan, Plans: both("1/s")})
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for i := range 500 {
			if err := p.SetPlans(both([]string{"1/s", "2/s"}[i%2])); err != nil {
				t.Error(err)
			}
		}
	})
	for range 500 {
		v := p.take(on("free", 1))
		equal(t, "limits", v.Rules[0].Limit, v.Rules[1].Limit)
	}
}
