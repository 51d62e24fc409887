// Package lua makes a whole backend of any store that runs Redis's Lua scripts.
//
//	store, err := lua.New(runner) // one method: run this script
//	if err != nil {
//		return err
//	}
//	client, err := backend.NewClient(store)
//
// Packages valkey and redis are this one with a driver, and are what most
// programs want. Use it for another driver. For a store with transactions and no
// scripts, see package txn.
//
// A decision is one round trip, on the store's clock. Calls that arrive during a
// round trip share the next one, and each is decided on its own, in order. Every
// key expires once its budget is at rest.
package lua

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/internal/budget"
	"github.com/weir/weir/internal/coalesce"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/limit"
)

// A Backend keeps budgets in a store that runs scripts. It has all five
// strategies and every ability, is safe for concurrent use, and needs no closing.
//
// A call returns as soon as its context ends. If it had been sent by then, or
// if its reply is lost, the store may have been charged, once. Wrap it in a
// [backend.Client] for a deadline and a fallback.
type Backend struct {
	promptness //nolint:unused // Its method is, through coalesce.Prompt.
	options
	runner  Runner
	flights *coalesce.Group[*call]
	// skew is the store's clock less ours, in microseconds, as of the last time
	// that it made a calendar miss.
	skew atomic.Int64
}

// promptness names the embedded field, so that it is not exported.
type promptness = coalesce.Promptness //nolint:unused // Likewise.

var _ coalesce.Prompt = (*Backend)(nil)

// New returns a Backend that runs its script through r. It does not contact the store.
func New(r Runner, opts ...Option) (*Backend, error) {
	b := &Backend{options: options{prefix: "weir:"}, runner: r}
	for _, opt := range opts {
		opt(&b.options)
	}
	if r == nil {
		return nil, errors.New("lua: the runner is nil")
	}
	if strings.ContainsAny(b.prefix, "{}") {
		return nil, fmt.Errorf("lua: prefix %q has a brace, which a cluster would read as a hash tag", b.prefix)
	}
	b.flights = coalesce.New(maxWeight, 1, b.fly)
	return b, nil
}

// Take implements [backend.Backend].
func (b *Backend) Take(ctx context.Context, key string, l limit.Limit, cost int) (limit.Decision, error) {
	charge := backend.Charge{Key: key, Limit: l, Cost: cost}
	if err := backend.Validate(charge); err != nil {
		return limit.Decision{}, err
	}
	c := single(b.step(opTake, charge))
	if err := b.do(ctx, c); err != nil {
		return limit.Decision{}, err // and c may still be in use
	}
	defer singles.Put(c)
	return c.decision(0), nil
}

// TakeAll implements [backend.Batcher]. It is one atomic step, unless the store
// is [Sharded] and the charges are of several groups. Those go in turn, and a
// refusal or an error refunds the earlier ones. Other calls can be refused in
// between, but none is admitted that should not be.
func (b *Backend) TakeAll(ctx context.Context, charges []backend.Charge) ([]limit.Decision, error) {
	if err := backend.Validate(charges...); err != nil {
		return nil, err
	}
	var c *call
	switch len(charges) {
	case 0:
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return []limit.Decision{}, nil
	case 1:
		c = single(b.step(opTake, charges[0]))
	default:
		c = &call{steps: make([]step, len(charges)), batch: true}
		for i, charge := range charges {
			c.steps[i] = b.step(opTake, charge)
		}
		if parts := b.split(c.steps); len(parts) > 1 {
			return b.takeInTurn(ctx, parts, len(charges))
		}
	}
	if err := b.do(ctx, c); err != nil {
		return nil, err
	}
	decisions := make([]limit.Decision, len(charges))
	for i := range decisions {
		decisions[i] = c.decision(i)
	}
	return decisions, nil
}

// Settle implements [backend.Settler].
func (b *Backend) Settle(ctx context.Context, c backend.Charge, d limit.Decision, actual int) error {
	if err := backend.ValidateSettle(c, d, actual); err != nil {
		return err
	}
	s, needed := b.step(opTake, c).settlement(d, int64(actual))
	if !needed {
		return ctx.Err()
	}
	return b.do(ctx, single(s))
}

// Block implements [backend.Blocker]. A d of 0 or less does nothing.
func (b *Backend) Block(ctx context.Context, c backend.Charge, d time.Duration) error {
	if err := backend.Validate(c); err != nil {
		return err
	}
	if d <= 0 {
		return ctx.Err()
	}
	c.BlockFor = d
	return b.do(ctx, single(b.step(opBlock, c)))
}

// Reset implements [backend.Resetter]. It also removes a key that is unreadable.
func (b *Backend) Reset(ctx context.Context, c backend.Charge) error {
	if err := backend.Validate(c); err != nil {
		return err
	}
	return b.do(ctx, single(b.step(opReset, c)))
}

func (b *Backend) step(op op, c backend.Charge) step {
	var room [128]byte
	s := step{op: op, key: string(budget.AppendName(append(room[:0], b.prefix...), c)), Charge: budget.Charge(c)}
	s.Cost = min(s.Cost, engine.MaxUsed) // still above any capacity, and exact as a double
	return s
}
