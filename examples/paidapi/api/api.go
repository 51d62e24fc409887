// Package api holds the limits of a paid API, with its plans in a file.
// It is an example, to copy and not to import.
package api

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/strategy"
)

// A Caller is an API key's public name, and the plan that it pays for.
type Caller struct{ Key, Plan string }

func key(c Caller) string { return c.Key }

// "monthly" has no quota here, so every plan must give one. "trial" is a slot in
// which a plan can try a stricter limit.
var rules = []policy.Rule[Caller]{
	{Name: "rate", Key: key, Quota: policy.Quota{Limit: limit.MustParse("10/s"), Strategy: strategy.TokenBucket}},
	{Name: "monthly", Key: key},
	{Name: "global", Quota: policy.Quota{Limit: limit.MustParse("5000/s"), Strategy: strategy.TokenBucket}},
	{Name: "trial", Key: key, Quota: policy.Quota{Limit: limit.Unlimited()}},
}

// Limits admits calls.
type Limits struct {
	policy *policy.Policy[Caller]
	file   string
	log    *slog.Logger
}

// New returns the limits in file, counted in store, or in memory if that is nil.
func New(store backend.Backend, file string, log *slog.Logger) (*Limits, error) {
	plans, err := load(file)
	if err != nil {
		return nil, err
	}
	p, err := policy.New(policy.Config[Caller]{
		Name:    "api",
		Backend: store,
		Rules:   rules,
		Plan:    func(c Caller) string { return c.Plan },
		Plans:   plans,
	})
	if err != nil {
		return nil, err
	}
	return &Limits{p, file, log}, nil
}

// Admit decides a call, and logs it if only a dry run would have refused it.
func (l *Limits) Admit(ctx context.Context, c Caller) (policy.Verdict, error) {
	v, err := l.policy.Take(ctx, c)
	for _, rule := range v.Rules {
		if v.Allowed && !rule.Allowed {
			l.log.InfoContext(ctx, "would have refused", "key", c.Key, "rule", rule.Name)
		}
	}
	return v, err
}

// Usage reports this month's calls, and spends none.
func (l *Limits) Usage(ctx context.Context, c Caller) (policy.Outcome, error) {
	v, err := l.policy.Peek(ctx, c)
	month, _ := v.Rule("monthly")
	return month, err
}

// Reload reads the file again. A bad one changes nothing.
func (l *Limits) Reload() error {
	plans, err := load(l.file)
	if err != nil {
		return err
	}
	return l.policy.SetPlans(plans)
}

// Watch reloads the file at each tick until ctx ends.
func (l *Limits) Watch(ctx context.Context, ticks <-chan time.Time) {
	for {
		select {
		case <-ticks:
			if err := l.Reload(); err != nil {
				l.log.ErrorContext(ctx, "keeping the old plans", "error", err)
			}
		case <-ctx.Done():
			return
		}
	}
}

func load(file string) (plans policy.Plans, err error) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = plans.UnmarshalJSON(data)
	}
	return plans, err
}
