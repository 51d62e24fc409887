package local

import (
	"context"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/limit"
)

// Reserve implements limit.Reserver, for a bucket. Only its usage is a queue from
// which one charge can be taken out again.
func (l *Limiter) Reserve(ctx context.Context, cost int) (limit.Reservation, error) {
	if err := checkCall(ctx, cost); err != nil {
		return nil, err
	}
	now := l.lock()
	defer l.mu.Unlock()
	l.queue() // its ledger must see every charge from this one on
	at, slot := l.admit(now, int64(cost))
	if at.turn == engine.Never {
		return nil, limit.ErrNever
	}
	r := &reservation{ticket{cost: int64(cost), due: at.turn, slot: slot}, l, until(now, at.turn)}
	if r.delay > 0 && cost > 0 {
		if err := l.enqueue(&r.ticket, now, at); err != nil {
			return nil, err
		}
	}
	return r, nil
}

type reservation struct {
	ticket
	limiter *Limiter
	delay   time.Duration
}

func (r *reservation) Delay() time.Duration { return r.delay }

func (r *reservation) Cancel() {
	l := r.limiter
	now := l.lock()
	defer l.mu.Unlock()
	switch q := l.queue(); {
	case r.list != nil:
		q.remove(&r.ticket, context.Canceled)
	case r.slot.size() > 0:
		b := l.budget()
		b.Unspend(now, r.slot.size(), q.ledger.after(r.slot))
		l.state = b.State
		q.ledger.cancel(r.slot, b.Used(now))
		r.slot = span{}
	default:
		return
	}
	l.replan(now)
}
