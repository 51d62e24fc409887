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
// store: that of the caller's context, [ErrInvalid], [limit.ErrInvalidCost],
// [ErrUnreadable], [ErrContention], [errors.ErrUnsupported] and keyed.ErrFull. A
// caller who leaves gets its error at once, though a call that was sent may still
// be charged. A panic in the backend counts as a failure, and reaches the caller.
//
// A Client is safe for concurrent use, runs no goroutine while idle, and needs
// no closing.
type Client struct {
	store    *guardedStore
	leases   *leases // nil without WithLeases
	remote   remote  // the leases, or else the store
	bare     *Memory // the store, if it cannot fail and nobody watches it
	fallback *fallbackStore
	strategy strategy.Strategy
	clock    clock.Clock
}

// A remote is the side of a Client that is not its fallback.
type remote interface {
	takeAll(ctx context.Context, charges []Charge) ([]limit.Decision, error)
	settle(ctx context.Context, c Charge, d limit.Decision, actual int) error
	block(ctx context.Context, c Charge, d time.Duration) error
	reset(ctx context.Context, c Charge) error
}

// NewClient returns a Client of b. A bad option is [ErrInvalid], and one that
// needs an ability which b lacks is [errors.ErrUnsupported].
//
// Give it a store, and not another Client: a Settle of the inner one's degraded
// decision would go to the outer one's fallback.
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
	if o.breaker == nil && o.onStoreCall == nil && o.leaseLife == 0 {
		c.bare, _ = b.(*Memory)
	}
	c.remote = c.store
	if o.leaseLife > 0 {
		if c.store.settler == nil {
			return nil, c.store.lacks("Settle", "WithLeases")
		}
		c.leases = newLeases(c.store, &o)
		c.remote = c.leases
	}
	return c, nil
}

// Unwrap returns the backend that c was made with. A Client has the methods of
// every ability, but can honour only those that this backend has.
func (c *Client) Unwrap() Backend { return c.store.backend }

// Strategy returns that of [WithStrategy]. A [Charge] names its own, so one that
// settles, blocks or resets a budget of Take or Limiter must name this.
func (c *Client) Strategy() strategy.Strategy { return c.strategy }

// Degraded reports whether the breaker keeps calls from the store, which it does
// until a probe succeeds. The failures that open it are answered by the fallback
// too, so a few degraded decisions come before this is true.
func (c *Client) Degraded() bool { return c.store.guard.degraded() }

// Take implements [Backend], with the strategy of [WithStrategy].
func (c *Client) Take(ctx context.Context, key string, l limit.Limit, cost int) (d limit.Decision, err error) {
	if c.bare != nil && c.strategy == 0 {
		return c.bare.Take(ctx, key, l, cost)
	}
	ch := Charge{Key: key, Strategy: c.strategy, Limit: l, Cost: cost}
	if c.leases != nil && ctx.Err() == nil && c.leases.takeLocally(&ch, &d) {
		return d, nil
	}
	return c.take(ctx, &ch)
}

func (c *Client) take(ctx context.Context, ch *Charge) (limit.Decision, error) {
	if err := cmp.Or(Validate(*ch), ctx.Err()); err != nil {
		return limit.Decision{}, err
	}
	if c.leases != nil {
		decisions, err := c.decide(ctx, []Charge{*ch})
		if err != nil {
			return limit.Decision{}, err
		}
		return decisions[0], nil
	}
	d, err := c.store.take(ctx, ch)
	if err != nil && errors.Is(err, ErrUnavailable) {
		return c.fallback.takeAll([]Charge{*ch})[0], nil
	}
	return d, err
}

// TakeAll implements [Batcher]. Over a backend that is no Batcher it accepts what
// Take can express: one charge, with no strategy, group or BlockFor of its own, and
// no Peek at a cost above 1.
func (c *Client) TakeAll(ctx context.Context, charges []Charge) ([]limit.Decision, error) {
	if c.bare != nil {
		return c.bare.TakeAll(ctx, charges)
	}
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
	return c.decide(ctx, charges)
}

func (c *Client) decide(ctx context.Context, charges []Charge) ([]limit.Decision, error) {
	decisions, err := c.remote.takeAll(ctx, charges)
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
	return c.remote.settle(ctx, ch, d, actual)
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
	return cmp.Or(c.remote.block(ctx, ch, d), local)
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
	return cmp.Or(c.remote.reset(ctx, ch), local)
}
