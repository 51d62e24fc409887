package httplimit

import (
	"cmp"
	"context"
	"net/http"

	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
)

// Keyed returns middleware that takes 1 from the limiter of each request's key.
//
// The manager keeps the keys, so bound the length of any that clients choose. If it
// is full, [keyed.ErrFull] is an error like any other; see [OnError]. Keyed panics
// if m or key is nil.
func Keyed[K comparable](m *keyed.Manager[K], key func(*http.Request) K, opts ...Option) func(http.Handler) http.Handler {
	require(m != nil, "Keyed: the manager is nil")
	require(key != nil, "Keyed: the key function is nil")
	c := newConfig("Keyed", forMiddleware|forOneRule, opts)
	c.name = cmp.Or(c.name, "default")
	return perKey(c, m, key)
}

// budgets has a limit for each key, as a keyed.Manager does.
type budgets[K comparable] interface {
	Take(ctx context.Context, key K, cost int) (limit.Decision, error)
	Wait(ctx context.Context, key K) error
}

func perKey[K comparable](c *config, b budgets[K], keyOf func(*http.Request) K) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx, key := r.Context(), keyOf(r)
			d, err := b.Take(ctx, key, 1)
			if err == nil && !d.Allowed && c.wait > 0 && d.RetryAfter <= c.wait {
				d, err = await(ctx, c, b, key, d)
			}
			if err == nil && c.admitsOne(w, r, &d) || err != nil && c.admitsAnyway(w, r, err) {
				next.ServeHTTP(w, r)
			}
		})
	}
}

// await waits for the turn of a request that was refused as d.
func await[K comparable](ctx context.Context, c *config, b budgets[K], key K, d limit.Decision) (limit.Decision, error) {
	bounded, cancel := c.bounded(ctx)
	defer cancel()
	if b.Wait(bounded, key) != nil {
		// Time may have passed, so Retry-After needs a new answer.
		return b.Take(ctx, key, 1)
	}
	// The request has paid, so it is served even if what is left cannot be learnt.
	if after, err := b.Take(ctx, key, 0); err == nil {
		d = after
	}
	d.Allowed, d.Blocked, d.RetryAfter = true, false, 0
	return d, nil
}
