package local

import (
	"container/list"
	"sort"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/limit"
)

// A spot is where a newcomer stands at a limiter that may have a queue: behind
// every waiter, and ahead of a reservation only if all of them still fit. Such a
// gap is left by a cancellation, or by a raised limit.
type spot struct {
	turn   int64         // or engine.Never
	behind int64         // the time of the last reservation ahead
	before *list.Element // the first reservation after it, if it is in a gap
}

func (l *Limiter) spot(now, cost int64) spot {
	s := l.setup.Load()
	q := s.queue
	if q.idle() {
		p := plan{rule: s.rule, budget: l.budget(), at: now}
		return spot{turn: p.turn(cost), behind: noReservation}
	}
	if cost = max(cost, 1); q.booked.Len() > 0 && cost < q.noGapFor {
		p := l.forecast()
		p.passWaiters((*plan).serve)
		p.at = max(p.at, now)
		if turn := p.place(cost); p.booked != nil {
			return spot{turn, p.behind, p.booked}
		}
		q.noGapFor = cost
	}
	last := l.last()
	return spot{turn: last.turn(cost), behind: last.behind}
}

// spend charges cost, whose turn it is.
func (l *Limiter) spend(turn, cost int64) span {
	s, b := l.setup.Load(), l.budget()
	b.Spend(s.rule, turn, cost)
	l.state = b.State
	return s.record(cost)
}

// record enters an admitted cost in the ledger, if it was charged and there is one.
func (s *setup) record(cost int64) span {
	if s.queue == nil || !s.rule.Meters() {
		return span{}
	}
	return s.queue.ledger.record(cost)
}

// admit charges a newcomer if its turn is now. Either way it returns its spot.
func (l *Limiter) admit(now, cost int64) (at spot, slot span) {
	if at = l.spot(now, cost); at.turn <= now {
		slot = l.spend(now, cost)
		if at.before != nil {
			l.queue().endKnown = false
		}
	}
	return at, slot
}

func (l *Limiter) allowInTurn(now int64) bool {
	l.catchUp(now)
	s := l.setup.Load()
	if !s.queue.idle() {
		at, _ := l.admit(now, 1)
		return at.turn <= now
	}
	ok := s.rule.Admit(&l.state, now)
	if ok {
		s.record(1)
	}
	return ok
}

func (l *Limiter) takeInTurn(d *limit.Decision, now, cost int64) {
	l.catchUp(now)
	s := l.setup.Load()
	if s.queue.idle() {
		if l.take(d, now, cost); d.Allowed {
			s.record(cost)
		}
		return
	}

	at, _ := l.admit(now, cost)
	b, last := l.budget(), l.last()
	b.DecideInto(d, &engine.Charge{Rule: s.rule, Cost: cost, Peek: true}, now, false)
	d.Allowed, d.RetryAfter = at.turn <= now, until(now, at.turn)
	d.Used = engine.Int(int64(d.Used) + s.queue.pending)
	d.ResetAfter = until(now, engine.Later(last.at, last.budget.RestAfter(last.at)))
	if s.queue.waiters.Len() > 0 {
		d.Remaining = 0
	}
	d.Remaining = sort.Search(d.Remaining, func(n int) bool { return l.spot(now, int64(n)+1).turn > now })
}

// until returns the time from now to a turn.
func until(now, turn int64) time.Duration {
	if turn == engine.Never {
		return limit.Never
	}
	return time.Duration(engine.Between(now, turn))
}
