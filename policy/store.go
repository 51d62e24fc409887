package policy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/internal/u128"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

// A store is a policy's backend, with what it can do.
type store struct {
	front   backend.Backend // gets the calls: a Memory or a Client
	back    backend.Backend // behind any Client, which has every method whatever it wraps
	batcher backend.Batcher // nil if back has only Take to decide with
}

func newStore(b backend.Backend, c clock.Clock) (store, error) {
	switch b.(type) {
	case nil:
		b = backend.NewMemory(backend.WithClock(c))
	case *backend.Memory, *backend.Client:
	default:
		client, err := backend.NewClient(b, backend.WithClock(c))
		if err != nil {
			return store{}, err
		}
		b = client
	}
	s := store{front: b, back: b}
	for {
		client, ok := s.back.(*backend.Client)
		if !ok {
			break
		}
		s.back = client.Unwrap()
	}
	s.batcher, _ = ability[backend.Batcher](&s, "Batcher")
	return s, nil
}

func ability[A any](s *store, name string) (a A, err error) {
	if _, ok := s.back.(A); !ok {
		return a, fmt.Errorf("%T is no backend.%s: %w", s.back, name, errors.ErrUnsupported)
	}
	a, _ = s.front.(A)
	return a, nil
}

// supports returns an error if the rules and plans ask for more than the backend can do.
func (s *store) supports(rules []rule, t table) error {
	_, err := ability[backend.Batcher](s, "Batcher")
	if err == nil {
		return nil
	}
	if len(rules) > 1 {
		return fmt.Errorf("%d rules: %w", len(rules), err)
	}
	for _, plan := range t.names() {
		var need string
		switch q := t[plan][0]; {
		case q.DryRun:
			need = "a dry run"
		case q.BlockFor > 0:
			need = "a block"
		case meters(q.Limit) && q.Strategy != strategy.Strategy(0).For(q.Limit):
			need = q.Strategy.String()
		default:
			continue
		}
		return inRule(rules[0].name, fmt.Errorf("%s in %s: %w", need, describePlan(plan), err))
	}
	return nil
}

func (s *store) takeAll(ctx context.Context, charges []backend.Charge) ([]limit.Decision, error) {
	if s.batcher == nil {
		d, err := s.take(ctx, s.named(charges[0]))
		return []limit.Decision{d}, err
	}
	return s.batcher.TakeAll(ctx, charges)
}

// take decides a charge through Take, whose only peek is for a cost of 1. The
// answer for a larger cost follows from that, since the strategy is the unset one.
func (s *store) take(ctx context.Context, c backend.Charge) (limit.Decision, error) {
	l := c.Limit
	if !c.Peek {
		return s.front.Take(ctx, c.Key, l, c.Cost)
	}
	d, err := s.front.Take(ctx, c.Key, l, 0)
	if err != nil || c.Cost <= max(d.Remaining, 1) || !meters(l) {
		return d, err
	}
	d.Allowed = false
	switch burst := l.Burst(); {
	case burst == 0 && c.Cost <= l.Count():
		d.RetryAfter = max(d.RetryAfter, d.ResetAfter)
	case c.Cost <= burst:
		spare, _ := u128.Mul(int64(burst-c.Cost), int64(l.Period())).Div(int64(l.Count()))
		d.RetryAfter = max(d.RetryAfter, d.ResetAfter-time.Duration(spare))
	default:
		d.RetryAfter = limit.Never
	}
	return d, nil
}

// named returns c as the backend knows its budget. Take has no group, so there
// the group follows the key and a ":", which no rule's key has.
func (s *store) named(c backend.Charge) backend.Charge {
	if s.batcher == nil {
		c.Key, c.Group = c.Key+":"+c.Group, ""
	}
	return c
}

func (s *store) settle(ctx context.Context, c backend.Charge, d limit.Decision, actual int) error {
	settler, err := ability[backend.Settler](s, "Settler")
	if err != nil {
		return err
	}
	return settler.Settle(ctx, s.named(c), d, actual)
}

func (s *store) block(ctx context.Context, c backend.Charge, d time.Duration) error {
	blocker, err := ability[backend.Blocker](s, "Blocker")
	if err != nil {
		return err
	}
	return blocker.Block(ctx, s.named(c), d)
}

func (s *store) reset(ctx context.Context, c backend.Charge) error {
	resetter, err := ability[backend.Resetter](s, "Resetter")
	if err != nil {
		return err
	}
	return resetter.Reset(ctx, s.named(c))
}

func (s *store) len() int {
	if m, ok := s.back.(*backend.Memory); ok {
		return m.Len()
	}
	return 0
}

func (s *store) degraded() bool {
	client, ok := s.front.(*backend.Client)
	return ok && client.Degraded()
}
