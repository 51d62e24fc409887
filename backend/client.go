package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

// ErrUnavailable marks a failure of the store: an error, silence past the
// timeout, or an open breaker. A [Client] never returns it for a decision, which
// the fallback makes instead, but does when it could not pass on a Settle, a
// Block or a Reset. After a timeout the store may still have made the change.
var ErrUnavailable = errors.New("backend: the store is unavailable")

// A Client is what an application holds, one for each store. It is a [Backend]
// that adds a timeout, one circuit breaker for all keys, and a [Fallback], so
// that an outage is a decision marked Degraded and not an error.
//
// Some errors concern one caller, get no fallback and do not count against the
// store: that of the caller's context, [ErrInvalid], [ErrUnreadable],
// [ErrContention], [errors.ErrUnsupported] and keyed.ErrFull. A caller who leaves
// gets its error at once, though a call that was sent may still be charged. A
// panic in the backend counts as a failure, and reaches the caller.
//
// A Client is safe for concurrent use, runs no goroutine while idle, and needs
// no closing.
type Client struct {
	store    *guardedStore
	fallback *fallbackStore
	strategy strategy.Strategy
	clock    clock.Clock
}

// NewClient returns a Client of b. A bad option is [ErrInvalid], and one that
// needs an ability which b lacks is [errors.ErrUnsupported].
func NewClient(b Backend, opts ...Option) (*Client, error) {
	if b == nil {
		return nil, fmt.Errorf("%w: NewClient: the backend is nil", ErrInvalid)
	}
	o, err := newClientOptions(opts)
	if err != nil {
		return nil, err
	}
	c := &Client{
		store:    newGuardedStore(b, &o),
		fallback: newFallbackStore(o.fallback, o.clock),
		strategy: o.strategy,
		clock:    o.clock,
	}
	// Take alone is a fixed window for every limit that a fixed window accepts.
	if o.strategy != 0 && o.strategy != strategy.FixedWindow && c.store.batcher == nil {
		return nil, c.store.lacks("TakeAll", "the strategy "+o.strategy.String())
	}
	return c, nil
}

// Unwrap returns the backend that c was made with. A Client has the methods of
// every ability, but can honour only those that this backend has.
func (c *Client) Unwrap() Backend { return c.store.backend }

// Degraded reports whether the breaker keeps calls from the store, which it does
// until a probe succeeds. The failures that open it are answered by the fallback
// too, so a few degraded decisions come before this is true.
func (c *Client) Degraded() bool { return c.store.guard.degraded() }

// Take implements [Backend], with the strategy of [WithStrategy].
func (c *Client) Take(ctx context.Context, key string, l limit.Limit, cost int) (limit.Decision, error) {
	return c.take(ctx, &Charge{Key: key, Strategy: c.strategy, Limit: l, Cost: cost})
}

func (c *Client) take(ctx context.Context, ch *Charge) (limit.Decision, error) {
	if err := cmp.Or(Validate(*ch), ctx.Err()); err != nil {
		return limit.Decision{}, err
	}
	d, err := c.store.take(ctx, ch)
	if err != nil && errors.Is(err, ErrUnavailable) {
		return c.fallback.takeAll([]Charge{*ch})[0], nil
	}
	return d, err
}

// TakeAll implements [Batcher]. Over a backend that is no Batcher it accepts what
// Take can express: one charge, with no strategy, group or BlockFor of its own.
func (c *Client) TakeAll(ctx context.Context, charges []Charge) ([]limit.Decision, error) {
	if err := cmp.Or(Validate(charges...), ctx.Err()); err != nil {
		return nil, err
	}
	if len(charges) == 0 {
		return []limit.Decision{}, nil
	}
	charges, err := c.store.expressible(charges)
	if err != nil {
		return nil, err
	}
	decisions, err := c.store.takeAll(ctx, charges)
	switch {
	case err == nil:
		return decisions, nil
	case errors.Is(err, ErrUnavailable):
		return c.fallback.takeAll(charges), nil
	default:
		return nil, err
	}
}

// Settle implements [Settler], on the side that made d: the fallback if d is
// Degraded, and otherwise the store. If the store is away the correction is
// lost, and the error is [ErrUnavailable].
func (c *Client) Settle(ctx context.Context, ch Charge, d limit.Decision, actual int) error {
	switch err := cmp.Or(ValidateSettle(ch, d, actual), ctx.Err()); {
	case err != nil:
		return err
	case c.store.settler == nil:
		return c.store.lacks("Settle", "settling")
	case d.Degraded:
		return c.fallback.settle(ctx, ch, d, actual)
	}
	return c.store.settle(ctx, ch, d, actual)
}

// Block implements [Blocker]. It blocks the fallback's budget too, so that the
// block holds in this process through an outage. If the error is
// [ErrUnavailable] it holds only there, and only while the store is away.
func (c *Client) Block(ctx context.Context, ch Charge, d time.Duration) error {
	switch err := cmp.Or(Validate(ch), ctx.Err()); {
	case err != nil:
		return err
	case c.store.blocker == nil:
		return c.store.lacks("Block", "blocking")
	case d <= 0:
		return nil
	}
	local := c.fallback.block(ctx, ch, d)
	return cmp.Or(c.store.block(ctx, ch, d), local)
}

// Reset implements [Resetter], for the store and the fallback. If the error is
// [ErrUnavailable], only the fallback's budget is sure to have been reset.
func (c *Client) Reset(ctx context.Context, ch Charge) error {
	switch err := cmp.Or(Validate(ch), ctx.Err()); {
	case err != nil:
		return err
	case c.store.resetter == nil:
		return c.store.lacks("Reset", "resetting")
	}
	local := c.fallback.reset(ctx, ch)
	return cmp.Or(c.store.reset(ctx, ch), local)
}
