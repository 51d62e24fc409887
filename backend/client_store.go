package backend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/limit"
)

// A guardedStore is a backend's abilities, each called through one guard. Its
// methods take valid arguments.
type guardedStore struct {
	backend Backend
	guard   *guard

	// Each is nil if the backend lacks it.
	batcher  Batcher
	settler  Settler
	blocker  Blocker
	resetter Resetter

	// These are bound once, so that a call allocates no closure.
	takeOp    operation[Charge, limit.Decision]
	takeAllOp operation[[]Charge, []limit.Decision]
}

func newGuardedStore(b Backend, o *clientOptions) *guardedStore {
	s := &guardedStore{
		backend:  b,
		batcher:  ability[Batcher](b),
		settler:  ability[Settler](b),
		blocker:  ability[Blocker](b),
		resetter: ability[Resetter](b),
	}
	s.guard = newGuard(b, o, s.ping)
	s.takeOp = operation[Charge, limit.Decision]{"take", s.sendOne, itself}
	s.takeAllOp = operation[[]Charge, []limit.Decision]{"take_all", s.sendAll, firstOf}
	return s
}

// ability returns b as a T, or nil if it is none or only wraps what is none.
func ability[T comparable](b Backend) T {
	var none T
	if c, ok := b.(*Client); ok && ability[T](c.Unwrap()) == none {
		return none
	}
	t, _ := b.(T)
	return t
}

func (s *guardedStore) lacks(method, purpose string) error {
	return fmt.Errorf("backend: %T has no %s, which %s needs: %w", s.backend, method, purpose, errors.ErrUnsupported)
}

// plain reports whether [Backend.Take] can express c, as a batch of one.
func (c *Charge) plain() bool {
	return c.BlockFor == 0 && !c.Peek && c.group() == c.Key && (c.Strategy == 0 || c.kind() == engine.Resolve(0, c.Limit))
}

func (s *guardedStore) take(ctx context.Context, c *Charge) (limit.Decision, error) {
	return s.takeOp.call(ctx, s.guard, *c)
}

// takeAll needs one charge at least, and a plain one if there is no batcher.
func (s *guardedStore) takeAll(ctx context.Context, charges []Charge) ([]limit.Decision, error) {
	if s.batcher == nil || len(charges) == 1 && charges[0].plain() {
		d, err := s.take(ctx, &charges[0])
		return []limit.Decision{d}, err
	}
	if s.guard.mayOutliveCaller(ctx) {
		charges = slices.Clone(charges)
	}
	return s.takeAllOp.call(ctx, s.guard, charges)
}

// expressible returns charges in a form that the backend can take.
func (s *guardedStore) expressible(charges []Charge) ([]Charge, error) {
	if s.batcher != nil {
		return charges, nil
	}
	c := charges[0]
	if c.Peek && c.Cost <= 1 {
		c.Peek, c.Cost = false, 0
	}
	if len(charges) > 1 || !c.plain() {
		return nil, s.lacks("TakeAll", "anything but one plain charge")
	}
	return []Charge{c}, nil
}

func (s *guardedStore) settle(ctx context.Context, c Charge, d limit.Decision, actual int) error {
	return s.change(ctx, "settle", c, func(ctx context.Context, c Charge) error { return s.settler.Settle(ctx, c, d, actual) })
}

func (s *guardedStore) block(ctx context.Context, c Charge, d time.Duration) error {
	return s.change(ctx, "block", c, func(ctx context.Context, c Charge) error { return s.blocker.Block(ctx, c, d) })
}

func (s *guardedStore) reset(ctx context.Context, c Charge) error {
	return s.change(ctx, "reset", c, s.resetter.Reset)
}

func (s *guardedStore) change(ctx context.Context, name string, c Charge, f func(context.Context, Charge) error) error {
	send := func(ctx context.Context, c Charge) (struct{}, error) { return struct{}{}, f(ctx, c) }
	_, err := operation[Charge, struct{}]{name, send, itself}.call(ctx, s.guard, c)
	return err
}

func (s *guardedStore) sendOne(ctx context.Context, c Charge) (limit.Decision, error) {
	// Another Client's Take has a strategy of its own.
	if _, nested := s.backend.(*Client); s.batcher == nil || c.plain() && !nested {
		return s.backend.Take(ctx, c.Key, c.Limit, c.Cost)
	}
	if m, ok := s.backend.(*Memory); ok {
		return m.take(ctx, &c)
	}
	decisions, err := s.sendAll(ctx, []Charge{c})
	if err != nil {
		return limit.Decision{}, err
	}
	return decisions[0], nil
}

func (s *guardedStore) sendAll(ctx context.Context, charges []Charge) ([]limit.Decision, error) {
	decisions, err := s.batcher.TakeAll(ctx, charges)
	if err == nil && len(decisions) != len(charges) {
		return nil, fmt.Errorf("%T gave %d decisions for %d charges", s.backend, len(decisions), len(charges))
	}
	return decisions, err
}

func (s *guardedStore) ping(c Charge) {
	defer dropPanic()
	c.Peek = true
	_, _ = s.take(context.Background(), &c)
}

func itself(c Charge) Charge { return c }

func firstOf(charges []Charge) Charge { return charges[0] }
