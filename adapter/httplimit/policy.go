package httplimit

import (
	"context"
	"errors"
	"net/http"

	"github.com/weir/weir/policy"
)

// Policy returns middleware that decides each request by all of p's rules at once.
// The handler finds the verdict with [VerdictFrom]. Policy panics if p is nil.
func Policy(p *policy.Policy[*http.Request], opts ...Option) func(http.Handler) http.Handler {
	require(p != nil, "Policy: the policy is nil")
	c := newConfig("Policy", forMiddleware, opts)
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			v, err := c.decide(p, r)
			switch {
			case err != nil:
				// An outer policy's verdict is hidden, lest the handler settle the wrong one.
				if c.admitsAnyway(w, r, err) {
					next.ServeHTTP(w, withVerdict(r, nil))
				}
			case c.admits(w, r, &v):
				next.ServeHTTP(w, withVerdict(r, &v))
			}
		})
	}
}

func (c *config) decide(p *policy.Policy[*http.Request], r *http.Request) (policy.Verdict, error) {
	ctx := r.Context()
	if c.wait == 0 {
		return p.Take(ctx, r)
	}
	bounded, cancel := c.bounded(ctx)
	defer cancel()
	v, err := p.Wait(bounded, r)
	switch {
	case err == nil, ctx.Err() != nil:
		return v, err
	case len(v.Rules) > 0:
		return v, nil // the refusal that it gave up on
	case errors.Is(err, context.DeadlineExceeded):
		// The bound cut short a call to the store, which is owed its whole timeout.
		return p.Take(ctx, r)
	default:
		return v, err
	}
}

type verdictKey struct{}

func withVerdict(r *http.Request, v *policy.Verdict) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), verdictKey{}, v))
}

// VerdictFrom returns the verdict of the innermost [Policy] that the request passed,
// so that the handler can settle its true cost. If there is none, as when [OnError]
// let the request through, it returns a Verdict whose Settle and Cancel do nothing.
func VerdictFrom(ctx context.Context) (policy.Verdict, bool) {
	if v, _ := ctx.Value(verdictKey{}).(*policy.Verdict); v != nil {
		return *v, true
	}
	return policy.Verdict{}, false
}
