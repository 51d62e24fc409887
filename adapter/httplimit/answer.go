package httplimit

import (
	"context"
	"net/http"

	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
)

// admitsOne is admits for the decision of a middleware with one rule.
func (c *config) admitsOne(w http.ResponseWriter, r *http.Request, d *limit.Decision, err error) bool {
	if err != nil {
		return c.admitsAnyway(w, r, err)
	}
	if d.Allowed && c.observe == nil {
		// A Verdict would escape to the heap, and nobody is there to read it.
		c.style.describe(w.Header(), []policy.Outcome{{Name: c.name, Decision: *d}}, c.clock)
		return true
	}
	v := policy.Verdict{Decision: *d, Rules: []policy.Outcome{{Name: c.name, Decision: *d}}}
	if c.observe != nil {
		c.observe(r.Context(), v)
	}
	return c.admits(w, r, &v)
}

// admits reports whether the request goes on. If not, it has been answered.
func (c *config) admits(w http.ResponseWriter, r *http.Request, v *policy.Verdict) bool {
	h := w.Header()
	violations := c.style.describe(h, v.Rules, c.clock)
	if v.Allowed {
		return true
	}
	setRetryAfter(h, &v.Decision)
	if c.onRefused != nil {
		c.onRefused(w, r, *v)
	} else {
		refusal(&v.Decision, violations).write(w)
	}
	return false
}

func (c *config) admitsAnyway(w http.ResponseWriter, r *http.Request, err error) bool {
	if c.onError != nil {
		return c.onError(w, r, err)
	}
	unavailable().write(w)
	return false
}

// bounded returns the context of a wait. Its deadline is a little late, so that a
// turn that comes exactly at the bound does not race with it.
func (c *config) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.wait+waitSlack)
}
