// Package policy decides several named limits as one: 10 a second and 1,000 a
// day, for each user and for each tenant, in requests and in tokens.
//
//	p, err := policy.New(policy.Config[Request]{Rules: []policy.Rule[Request]{
//		{Name: "burst", Key: user, Quota: policy.Quota{Limit: limit.MustParse("10/s")}},
//		{Name: "daily", Key: user, Quota: policy.Quota{Limit: limit.MustParse("1000/day")}},
//	}})
//	v, err := p.Take(ctx, request)
//
// Stacked limiters spend one budget on a request that the other refuses. A
// [Policy] spends all or none, in one call to its backend. Code says what is
// measured ([Rule]), and data says how much ([Plans]). A [Verdict] can be
// settled once the true cost is known, or cancelled.
//
// For one limit on each key within a process, package keyed is faster, and does
// not allocate.
package policy
