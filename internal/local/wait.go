package local

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/wait"
	"github.com/weir/weir/limit"
)

// Wait implements limit.Limiter.
func (l *Limiter) Wait(ctx context.Context) error { return l.WaitN(ctx, 1) }

// WaitN implements limit.Limiter.
func (l *Limiter) WaitN(ctx context.Context, cost int) error {
	if err := checkCall(ctx, cost); err != nil {
		return err
	}
	t, err := l.join(ctx, int64(cost))
	if t == nil {
		return err
	}
	select {
	case err := <-t.done:
		return err
	case <-ctx.Done():
		l.leave(t)
		return <-t.done // nil if its turn came before the context ended
	}
}

// join returns a waiter's ticket, or nil if the call is over at once.
func (l *Limiter) join(ctx context.Context, cost int64) (*ticket, error) {
	now := l.lock()
	defer l.mu.Unlock()
	at, _ := l.admit(now, cost)
	if at.turn <= now {
		return nil, nil
	}
	if err := wait.Check(ctx, until(now, at.turn)); err != nil {
		return nil, err
	}
	t := &ticket{cost: cost, ctx: ctx, done: make(chan error, 1)}
	if err := l.enqueue(t, now, at); err != nil {
		return nil, err
	}
	l.setTimer(t, now, at.turn)
	return t, nil
}

func (l *Limiter) leave(t *ticket) {
	now := l.lock()
	defer l.mu.Unlock()
	if t.list != nil {
		l.queue().remove(t, t.ctx.Err())
		l.replan(now)
	}
}

// enqueue puts t in the queue at its spot.
func (l *Limiter) enqueue(t *ticket, now int64, at spot) error {
	q := l.queue()
	if most := l.setup.Load().maxWaiters; q.len() >= most {
		return fmt.Errorf("%w: at most %d may", limit.ErrQueueFull, most)
	}
	if until(now, at.turn) > engine.Century {
		return fmt.Errorf("%w: the next turn is over 100 years away", limit.ErrQueueFull)
	}
	switch {
	case q.idle():
		q.floor, q.endKnown, q.noGapFor = now, false, 1
	case at.before != nil:
		q.endKnown = false
	default:
		last := l.last()
		last.spend(t.cost, at.turn)
		if t.done == nil {
			last.behind = at.turn
		}
	}
	q.add(t, at)
	return nil
}

// setTimer has the queue caught up at due. Every waiter has a timer, so that a
// virtual clock can count them, but only the first's is kept up to date.
func (l *Limiter) setTimer(t *ticket, now, due int64) {
	if t.timer != nil {
		if t.due == due {
			return
		}
		t.timer.Stop()
	}
	t.due = due
	t.timer = l.setup.Load().clock.AfterFunc(until(now, due), func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		now := l.setup.Load().clock.Nanos()
		t.due = now // no turn to come is now, so catchUp sets it again if it is still needed
		l.catchUp(now)
	})
}

// reorder follows a block or a new limit. A waiter that it delays goes behind
// the reservations that it would crowd out, and one that it puts out of reach fails.
func (l *Limiter) reorder(now int64) {
	q := l.setup.Load().queue
	if q.idle() {
		return
	}
	p := l.forecast()
	p.passWaiters(func(p *plan, w *ticket) {
		placed := *p
		turn := placed.place(w.cost)
		if err := cmp.Or(w.ctx.Err(), wait.Check(w.ctx, until(now, turn))); err != nil {
			q.remove(w, err)
			return
		}
		*p, w.behind = placed, placed.behind
		p.spend(w.cost, turn)
	})
	l.replan(now)
}
