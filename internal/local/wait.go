package local

import (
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
	turn := l.turn(now, cost)
	if turn <= now {
		l.spend(now, cost)
		return nil, nil
	}
	if err := wait.Check(ctx, until(now, turn)); err != nil {
		return nil, err
	}
	t := &ticket{cost: cost, ctx: ctx, done: make(chan error, 1)}
	if err := l.enqueue(t, now, turn); err != nil {
		return nil, err
	}
	l.setTimer(t, now, turn)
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

// enqueue puts t last in the queue, where turn found its turn.
func (l *Limiter) enqueue(t *ticket, now, turn int64) error {
	q := l.queue()
	if most := l.setup.Load().maxWaiters; q.len() >= most {
		return fmt.Errorf("%w: at most %d may", limit.ErrQueueFull, most)
	}
	if until(now, turn) > engine.Century {
		return fmt.Errorf("%w: the next turn is over 100 years away", limit.ErrQueueFull)
	}
	if q.idle() {
		q.floor = now
	} else {
		l.last().spend(t.cost, turn)
	}
	if t.done != nil {
		q.add(&q.waiters, t)
	} else {
		q.add(&q.booked, t)
	}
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

// dropHopeless ends the waits that a block or a new limit has put out of reach.
func (l *Limiter) dropHopeless(now int64) {
	if l.setup.Load().queue.idle() {
		return
	}
	l.forecast(func(t *ticket, turn int64) error {
		if t.done == nil {
			return nil
		}
		return wait.Check(t.ctx, until(now, turn))
	})
	l.replan(now)
}
