package policy

import (
	"context"
	"slices"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
)

// lockOut starts the blocks that Take would, for a waiter that its deadline has
// refused. It peeks afresh, because the last refusal may be old, or owed only to
// those ahead. It cannot take, which might admit a request that has given up.
// Errors are dropped: the caller is refused either way.
func (w *waiter) lockOut(ctx context.Context, plan string) {
	ctx = context.WithoutCancel(ctx)
	t := w.last.again()
	if t.quote(plan) != nil || !slices.ContainsFunc(t.charges, locksOut) || t.decide(ctx, true) != nil {
		return
	}
	var blocked []int
	for i, c := range t.charges {
		if d := &t.decisions[i]; locksOut(c) && !d.Allowed && !d.Blocked && d.RetryAfter != limit.Never {
			_ = w.store.block(ctx, c, c.BlockFor)
			blocked = append(blocked, i)
		}
	}
	if len(blocked) == 0 || t.decide(ctx, true) != nil {
		return
	}
	for _, i := range blocked {
		if !t.decisions[i].Allowed {
			w.last.decisions[i] = t.decisions[i]
		}
	}
}

func locksOut(c backend.Charge) bool { return c.BlockFor > 0 && !c.DryRun }
