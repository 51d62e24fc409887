package backend

import (
	"cmp"
	"context"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
)

// Memory is a [Backend] in this process, with every strategy and every ability.
// It stands in for a store in tests, and serves policies in a single process.
// For one limit on each key, a [keyed.Manager] also has waiters and reservations.
//
// It is bounded and swept as a Manager is: a budget goes once it is idle and at
// rest, which changes no decision. Only usage or a block takes memory, so peeks
// and refusals on new keys cost none. A key is kept as given, so clone a short one
// that was cut from a large string. Memory is safe for concurrent use, and needs
// no closing.
type Memory struct {
	budgets memoryBudgets
	maxKeys int
}

// NewMemory returns an empty Memory. It panics if an option has a bad value.
func NewMemory(opts ...MemoryOption) *Memory {
	c := memoryConfig(opts)
	m := &Memory{maxKeys: c.MaxKeys}
	m.budgets.init(c)
	return m
}

// Take implements [Backend]. It does not allocate for a key that is held.
func (m *Memory) Take(ctx context.Context, key string, l limit.Limit, cost int) (limit.Decision, error) {
	c := Charge{Key: key, Limit: l, Cost: cost}
	if err := Validate(c); err != nil {
		return limit.Decision{}, err
	}
	return m.take(ctx, &c)
}

// take is TakeAll for one valid charge, without the allocation.
func (m *Memory) take(ctx context.Context, c *Charge) (d limit.Decision, err error) {
	if ctx.Err() == nil && m.takeHeld(c, &d) {
		return d, nil
	}
	err = m.change(ctx, c, func(b engine.Budget, r *engine.Rule, now int64) engine.Budget {
		d = b.Take(c.under(r), now)
		return b
	})
	if err != nil {
		return limit.Decision{}, err
	}
	return d, nil
}

// takeHeld decides c if its budget is held. It spares the common case the
// copies that a memoryStep makes.
func (m *Memory) takeHeld(c *Charge, d *limit.Decision) bool {
	s := &m.budgets
	h := memoryHash(s.seed, c)
	defer s.lock(h).Unlock()
	e := s.find(h, c)
	if e != nil {
		*d = e.Take(c.under(e.ruleFor(c)), s.clock.Nanos())
	}
	return e != nil
}

// Settle implements [Settler].
func (m *Memory) Settle(ctx context.Context, c Charge, d limit.Decision, actual int) error {
	if err := ValidateSettle(c, d, actual); err != nil {
		return err
	}
	return m.change(ctx, &c, func(b engine.Budget, r *engine.Rule, now int64) engine.Budget {
		b.Settle(engine.NewReceipt(c.under(r), d), now, int64(actual))
		return b
	})
}

// Block implements [Blocker].
func (m *Memory) Block(ctx context.Context, c Charge, d time.Duration) error {
	if err := Validate(c); err != nil {
		return err
	}
	return m.change(ctx, &c, func(b engine.Budget, r *engine.Rule, now int64) engine.Budget {
		b.Block(now, r.Span(max(d, 0)))
		return b
	})
}

// Reset implements [Resetter].
func (m *Memory) Reset(ctx context.Context, c Charge) error {
	if err := cmp.Or(Validate(c), ctx.Err()); err != nil {
		return err
	}
	s := &m.budgets
	h := memoryHash(s.seed, &c)
	defer s.lock(h).Unlock()
	if e := s.find(h, &c); e != nil {
		s.remove(h, e)
	}
	return nil
}

// Len returns the number of budgets held.
func (m *Memory) Len() int { return m.budgets.keeper.Len() }

// A memoryStep takes a budget to its next state. It passes it by value, so that
// the budget of a key with no entry stays on the stack.
type memoryStep func(b engine.Budget, r *engine.Rule, now int64) engine.Budget

func (m *Memory) change(ctx context.Context, c *Charge, step memoryStep) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if m.try(c, step) || m.budgets.keeper.MakeRoom(ctx, func() bool { return m.try(c, step) }, nil) {
		return nil
	}
	return cmp.Or(ctx.Err(), keyed.ErrFull)
}

// try applies step to c's budget, unless that needs a place and none is free.
func (m *Memory) try(c *Charge, step memoryStep) bool {
	s := &m.budgets
	h := memoryHash(s.seed, c)
	defer s.lock(h).Unlock()
	e := s.find(h, c)
	r, now := e.ruleFor(c), s.clock.Nanos()
	if e != nil {
		e.Budget = step(e.Budget, r, now)
		return true
	}
	if b := step(s.unused(r, now), r, now); b.RestAfter(now) > 0 {
		if !s.keeper.Reserve(1) {
			return false
		}
		s.insert(h, newMemoryEntry(c, b))
	}
	return true
}
