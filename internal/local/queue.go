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
// Joining and being served take constant time. The first newcomer after anyone
// has left, or after a change, walks the queue.
//
// All of it is guarded by the limiter's lock.
type queue struct {
	waiters list.List // of *ticket, in order of arrival; their turns follow the state and the limit
	booked  list.List // of *ticket; reservations, in order of their fixed turns
	pending int64     // the cost of them all
	floor   int64     // no waiter's turn is before it: the last turn, or the last change of plan
	ledger  ledger

	end      plan        // after every ticket's turn
	endKnown bool        // or else it must be worked out again
	spare    engine.More // what a forecast writes to, kept so that it does not allocate
	noGapFor int64       // no cost this large fits ahead of a reservation
}

// A ticket is a place in the queue.
type ticket struct {
	cost  int64
	list  *list.List // nil once it has left
	place *list.Element
	// due is a reservation's turn, or the time that a waiter's timer is set for.
	due int64
	// slot is where a reservation stands in the ledger, once it is charged.
	slot span

	// Of a waiter only.
	behind int64 // reservations up to this time are ahead of it
	ctx    context.Context
	done   chan error
	timer  clock.Timer
}

// idle reports that nobody waits, and no reservation is still to come.
func (q *queue) idle() bool { return q == nil || q.len() == 0 }

func (q *queue) len() int { return q.waiters.Len() + q.booked.Len() }

// add puts t at a spot that turn found.
func (q *queue) add(t *ticket, at spot) {
	q.pending += t.cost
	switch {
	case t.done != nil:
		t.list, t.place, t.behind = &q.waiters, q.waiters.PushBack(t), at.behind
	case at.before != nil:
		t.list, t.place = &q.booked, q.booked.InsertBefore(t, at.before)
	default:
		t.list, t.place = &q.booked, q.booked.PushBack(t)
	}
}

// remove takes t out of the queue, served if err is nil. A waiter's call then returns err.
func (q *queue) remove(t *ticket, err error) {
	t.list.Remove(t.place)
	t.list = nil
	q.pending -= t.cost
	if t.done != nil {
		t.timer.Stop()
		t.done <- err
	}
	if err != nil {
		q.forget()
	}
}

// forget drops what was worked out about the turns.
func (q *queue) forget() { q.endKnown, q.noGapFor = false, engine.Never }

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
	return plan{s.rule, l.budget(), s.queue.floor, noReservation, s.queue.waiters.Front(), s.queue.booked.Front()}
}

// forecast starts a walk on a copy of the state. For a sliding log, that spoils the last forecast.
func (l *Limiter) forecast() plan {
	p := l.plan()
	p.budget.State = p.budget.CloneInto(&l.queue().spare)
	return p
}

// last returns the plan as it stands after the last ticket, of which there must be one.
func (l *Limiter) last() *plan {
	q := l.queue()
	if !q.endKnown {
		q.end, q.endKnown = l.forecast(), true
		q.end.passWaiters((*plan).serve)
		for q.end.booked != nil {
			q.end.passBooked()
		}
	}
	return &q.end
}

// catchUp charges the tickets whose turn has come, and sets the first waiter's
// timer for the next turn.
func (l *Limiter) catchUp(now int64) {
	q := l.setup.Load().queue
	for !q.idle() {
		p := l.plan()
		var t *ticket
		var turn int64
		if p.bookedIsNext() {
			t = ticketOf(p.booked)
			turn = t.due
		} else {
			t = ticketOf(p.waiter)
			turn = p.turn(t.cost)
		}
		if turn > now {
			if p.waiter != nil {
				l.setTimer(ticketOf(p.waiter), now, turn)
			}
			return
		}

		var err error
		if t.ctx != nil {
			err = t.ctx.Err() // its goroutine may not have noticed yet
		}
		if err == nil {
			t.slot = l.spend(turn, t.cost)
		}
		q.floor = max(q.floor, turn)
		q.remove(t, err)
	}
}

// replan follows a change, made at now, that can only make turns earlier.
func (l *Limiter) replan(now int64) {
	q := l.queue()
	q.floor = now
	q.forget()
	l.catchUp(now)
}
