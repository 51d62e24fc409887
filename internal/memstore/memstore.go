// Package memstore keeps budgets in this process's memory. Both backend.Memory and a
// Client's fallback use it. It does not check charges, so its callers must.
package memstore

import (
	"cmp"
	"context"
	"time"

	"github.com/weir/weir/internal/budget"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sweep"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
)

// A Store holds a bounded number of budgets. It is safe for concurrent use.
type Store struct {
	entries entries
	maxKeys int
}

// New returns an empty Store. c must pass its Check.
func New(c sweep.Config) *Store {
	s := &Store{maxKeys: c.MaxKeys}
	s.entries.init(c)
	return s
}

// Len returns the number of budgets held.
func (s *Store) Len() int { return s.entries.keeper.Len() }

// Take decides one charge. It does not allocate for a budget that is held.
func (s *Store) Take(ctx context.Context, c *budget.Charge) (d limit.Decision, err error) {
	if ctx.Err() == nil && s.takeHeld(c, &d) {
		return d, nil
	}
	err = s.Update(ctx, c, func(b engine.Budget, r *engine.Rule, now int64) engine.Budget {
		c.Decide(&d, &b, r, now, true)
		return b
	})
	if err != nil {
		return limit.Decision{}, err
	}
	return d, nil
}

// takeHeld decides c if its budget is held. This is the common case, and it is
// faster than Update, which copies the budget to and from a Step.
func (s *Store) takeHeld(c *budget.Charge, d *limit.Decision) bool {
	var n name
	n.setName(s.entries.seed, c)
	defer s.entries.lock(n.hash).Unlock()
	e := s.entries.find(&n, c.Peek)
	if e != nil {
		c.Decide(d, &e.Budget, e.ruleFor(c), s.entries.clock.Nanos(), true)
	}
	return e != nil
}

// Settle corrects c, which was admitted as d, to its actual cost.
func (s *Store) Settle(ctx context.Context, c *budget.Charge, d limit.Decision, actual int) error {
	return s.Update(ctx, c, func(b engine.Budget, r *engine.Rule, now int64) engine.Budget {
		b.Settle(engine.NewReceipt(c.Under(r), d), now, int64(actual))
		return b
	})
}

// Adjust adds delta to the usage of c's budget, and then answers a peek of c.
func (s *Store) Adjust(ctx context.Context, c *budget.Charge, delta int) (d limit.Decision, err error) {
	err = s.Update(ctx, c, func(b engine.Budget, r *engine.Rule, now int64) engine.Budget {
		d = b.Adjust(c.Under(r), now, int64(delta))
		return b
	})
	if err != nil {
		return limit.Decision{}, err
	}
	return d, nil
}

// Block refuses every cost on c's budget for d.
func (s *Store) Block(ctx context.Context, c *budget.Charge, d time.Duration) error {
	return s.Update(ctx, c, func(b engine.Budget, r *engine.Rule, now int64) engine.Budget {
		b.Block(now, r.Span(max(d, 0)))
		return b
	})
}

// Renew makes c's permit expire c.PermitLife from now, if it is still held.
func (s *Store) Renew(c *budget.Charge) limit.Decision {
	var n name
	n.setName(s.entries.seed, c)
	defer s.entries.lock(n.hash).Unlock()
	e := s.entries.find(&n, false)
	r, now := e.ruleFor(c), s.entries.clock.Nanos()
	if e == nil {
		return new(engine.Budget).Renew(r, c.PermitID, 0, now)
	}
	d := e.Renew(r, c.PermitID, r.Span(c.PermitLife), now)
	s.entries.removeAtRest(e, now)
	return d
}

// Reset forgets c's budget, except for any permits.
func (s *Store) Reset(c *budget.Charge) {
	var n name
	n.setName(s.entries.seed, c)
	defer s.entries.lock(n.hash).Unlock()
	switch e := s.entries.find(&n, c.Peek); {
	case e == nil:
	case e.kind == engine.AtOnce:
		e.ResetPermits()
	default:
		s.entries.remove(n.hash, e)
	}
}

// A Step returns the next state of a budget. It gets the rule of the charge, and
// the time in nanoseconds. The budget is passed by value, so that it stays on
// the stack for a key that is not held.
type Step func(b engine.Budget, r *engine.Rule, now int64) engine.Budget

// Update applies step to c's budget, as one atomic change. If the store is full,
// step may run more than once, and only its last result counts.
func (s *Store) Update(ctx context.Context, c *budget.Charge, step Step) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.try(c, step) || s.entries.keeper.MakeRoom(ctx, func() bool { return s.try(c, step) }, nil) {
		return nil
	}
	return cmp.Or(ctx.Err(), keyed.ErrFull)
}

// try applies step to c's budget, unless that needs a new entry and the store is full.
func (s *Store) try(c *budget.Charge, step Step) bool {
	var n name
	n.setName(s.entries.seed, c)
	defer s.entries.lock(n.hash).Unlock()
	e := s.entries.find(&n, c.Peek)
	r, now := e.ruleFor(c), s.entries.clock.Nanos()
	if e != nil {
		e.Budget = step(e.Budget, r, now)
		return true
	}
	if b := step(s.entries.unused(r, now), r, now); b.RestAfter(now) > 0 {
		if !s.entries.keeper.Reserve(1) {
			return false
		}
		s.entries.insert(n.hash, newEntry(&n, b))
	}
	return true
}
