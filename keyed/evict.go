package keyed

import (
	"context"
	"time"

	"github.com/weir/weir/internal/sweep"
	"github.com/weir/weir/limit"
)

// peekTimeout keeps a limiter that asks a silent server from stopping the sweep.
const peekTimeout = time.Second

// An evictor is the index as the sweep sees it.
type evictor[K comparable] struct {
	index[K]
	recency *sweep.Recency
}

func (v *evictor[K]) Expire(items []item[K]) (active bool) {
	for _, it := range items {
		e := it.entry
		state := e.state.Load()
		used, idle := e.age(state)
		active = active || used
		if idle && !v.dropIfAtRest(context.Background(), it, state) && state&lent != 0 { // spares most keys a write
			e.state.CompareAndSwap(state, state&^lent)
		}
	}
	return active
}

func (v *evictor[K]) DropAtRest(ctx context.Context, it item[K]) (gone bool, unused int64) {
	state := it.entry.state.Load()
	switch {
	case state&dead != 0:
		v.remove(it.key, it.entry)
		return true, 0
	case state&calls != 0:
		return false, -1
	case state&lent == 0 && v.dropIfAtRest(ctx, it, state):
		return true, 0
	}
	return false, v.recency.Unused(&it.entry.rank)
}

func (v *evictor[K]) Forget(it item[K]) {
	if state := it.entry.state.Load(); state&calls == 0 && it.entry.kill(state) {
		v.remove(it.key, it.entry)
	}
}

// dropIfAtRest takes a state with no calls, read before it was called.
func (v *evictor[K]) dropIfAtRest(ctx context.Context, it item[K], state uint64) bool {
	if state&dead != 0 || !atRest(ctx, it.entry.limiter) || !it.entry.kill(state) {
		return false
	}
	v.remove(it.key, it.entry)
	return true
}

// atRest says no when in doubt, since keeping a key changes no decision.
func atRest(ctx context.Context, l limit.Limiter) bool {
	if r, ok := l.(limit.Rester); ok {
		return r.AtRest()
	}
	ctx, cancel := context.WithTimeout(ctx, peekTimeout)
	defer cancel()
	d, err := l.Take(ctx, 0)
	return err == nil && d.Used == 0 && d.ResetAfter == 0 && !d.Blocked && !d.Degraded &&
		(d.Allowed || d.RetryAfter == limit.Never)
}
