package local

import (
	"container/list"
	"context"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/internal/engine"
)

// A queue is the future of a limiter: who is to be charged, and in what order.
//
// The limiter's state holds only the past. A ticket is charged when its turn
// comes, and at the time of that turn, however late the timer or the goroutine.
// So leaving the queue needs no refund, the pace does not drift, and the bound
// holds for the times at which the work was allowed.
//
// All of it is guarded by the limiter's lock.
type queue struct {
	waiters list.List // of *ticket; their turns follow the state and the limit
	booked  list.List // of *ticket; reservations, whose turns are fixed
	issued  uint64    // orders the tickets of both lists
	pending int64     // the cost of them all
	floor   int64     // no waiter's turn is before it: the last turn, or the last change of plan
	end     *plan     // after every ticket's turn; nil when it must be worked out again
	ledger  ledger
}

// A ticket is a place in the queue.
type ticket struct {
	number uint64
	cost   int64
	list   *list.List // nil once it has left
	place  *list.Element
	// due is a reservation's turn, or the time that a waiter's timer is set for.
	due int64
	// slot is where a reservation stands in the ledger, once it is charged.
	slot span

	// Of a waiter only.
	ctx   context.Context
	done  chan error
	timer clock.Timer
}

// A plan walks a queue in order of turns, and charges a budget as it goes.
type plan struct {
	rule           *engine.Rule
	budget         engine.Budget
	at             int64
	waiter, booked *list.Element
}

// next returns the ticket whose turn is next, or nil. A reservation goes ahead
// of an earlier waiter only if a block or a lower limit has delayed that waiter.
func (p *plan) next() (t *ticket, turn int64) {
	if p.waiter != nil {
		t = p.waiter.Value.(*ticket)
		turn = p.turn(t.cost)
	}
	if p.booked != nil {
		if r := p.booked.Value.(*ticket); t == nil || r.number < t.number || r.due < turn {
			return r, r.due
		}
	}
	return t, turn
}

// turn returns the earliest time from p.at on at which cost fits, or engine.Never.
func (p *plan) turn(cost int64) int64 {
	wait := p.budget.Wait(p.rule, p.at, cost)
	if wait == engine.Never {
		return engine.Never
	}
	return engine.Later(p.at, wait)
}

// skip moves past t, which next returned.
func (p *plan) skip(t *ticket) {
	if t.place == p.waiter {
		p.waiter = p.waiter.Next()
	} else {
		p.booked = p.booked.Next()
	}
}

// spend charges cost at its turn, and returns what the rule counted of it.
func (p *plan) spend(cost, turn int64) int64 {
	p.at = turn
	return p.budget.Spend(p.rule, turn, cost)
}

// idle reports that nobody waits, and no reservation is still to come.
func (q *queue) idle() bool { return q == nil || q.len() == 0 }

func (q *queue) len() int { return q.waiters.Len() + q.booked.Len() }

func (q *queue) add(to *list.List, t *ticket) {
	q.issued++
	t.number, t.list, t.place = q.issued, to, to.PushBack(t)
	q.pending += t.cost
}

// remove takes t out of the queue. A waiter's call then returns err.
func (q *queue) remove(t *ticket, err error) {
	t.list.Remove(t.place)
	t.list = nil
	q.pending -= t.cost
	if t.done != nil {
		t.timer.Stop()
		t.done <- err
	}
	if err != nil || q.len() == 0 {
		q.end = nil
	}
}

// queue returns l's queue, which it makes on first need.
func (l *Limiter) queue() *queue {
	s := l.setup.Load()
	if s.queue == nil {
		own := *s
		own.queue = new(queue)
		s = &own
		l.setup.Store(s)
	}
	return s.queue
}

// plan starts a walk from the present state, which it shares.
func (l *Limiter) plan() plan {
	s := l.setup.Load()
	return plan{s.rule, l.budget(), s.queue.floor, s.queue.waiters.Front(), s.queue.booked.Front()}
}

// forecast walks the whole queue on a copy of the state. It leaves out the
// waiters that drop refuses.
func (l *Limiter) forecast(drop func(t *ticket, turn int64) error) *plan {
	p, q := l.plan(), l.queue()
	p.budget.State = p.budget.Clone()
	for t, turn := p.next(); t != nil; t, turn = p.next() {
		p.skip(t)
		if err := drop(t, turn); err != nil {
			q.remove(t, err)
		} else {
			p.spend(t.cost, turn)
		}
	}
	return &p
}

// last returns the plan as it stands after the last ticket, of which there must be one.
func (l *Limiter) last() *plan {
	q := l.queue()
	if q.end == nil {
		q.end = l.forecast(func(*ticket, int64) error { return nil })
	}
	return q.end
}

// catchUp charges the tickets whose turn has come, and sets the first waiter's
// timer for the next turn.
func (l *Limiter) catchUp(now int64) {
	q := l.setup.Load().queue
	if q.idle() {
		return
	}
	p := l.plan()
	t, turn := p.next()
	for ; t != nil && turn <= now; t, turn = p.next() {
		p.skip(t)
		var err error
		if t.ctx != nil {
			err = t.ctx.Err() // its goroutine may not have noticed yet
		}
		if err == nil {
			t.slot = q.ledger.record(p.spend(t.cost, turn))
		} else {
			p.at = turn
		}
		q.remove(t, err)
	}
	l.state, q.floor = p.budget.State, p.at
	if p.waiter != nil {
		l.setTimer(p.waiter.Value.(*ticket), now, turn)
	}
}

// replan follows a change, made at now, to the state or to the queue.
func (l *Limiter) replan(now int64) {
	if q := l.setup.Load().queue; !q.idle() {
		q.floor, q.end = now, nil
		l.catchUp(now)
	}
}
