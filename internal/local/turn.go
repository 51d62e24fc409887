package local

import (
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/limit"
)

// This file is how a newcomer fares at a limiter that may have a queue. While
// anyone is in it, the newcomer's turn is behind them all.

// turn returns when a newcomer's cost would be admitted, or engine.Never.
func (l *Limiter) turn(now, cost int64) int64 {
	s := l.setup.Load()
	if !s.queue.idle() {
		return l.last().turn(cost)
	}
	p := plan{rule: s.rule, budget: l.budget(), at: now}
	return p.turn(cost)
}

// spend charges a newcomer whose turn is now.
func (l *Limiter) spend(now, cost int64) (slot span) {
	s, b := l.setup.Load(), l.budget()
	cost = b.Spend(s.rule, now, cost)
	l.state = b.State
	if s.queue != nil {
		slot = s.queue.ledger.record(cost)
	}
	return slot
}

func (l *Limiter) allowInTurn(now int64) bool {
	l.catchUp(now)
	s := l.setup.Load()
	ok := s.queue.idle() && s.rule.Admit(&l.state, now)
	if ok && s.rule.Meters() {
		s.queue.ledger.record(1)
	}
	return ok
}

func (l *Limiter) takeInTurn(d *limit.Decision, now, cost int64) {
	l.catchUp(now)
	s := l.setup.Load()
	if s.queue.idle() {
		if l.take(d, now, cost); d.Allowed && s.rule.Meters() {
			s.queue.ledger.record(cost)
		}
		return
	}

	b, last := l.budget(), l.last()
	b.DecideInto(d, &engine.Charge{Rule: s.rule, Cost: cost, Peek: true}, now, false)
	d.Allowed, d.Remaining = false, 0
	d.Used = engine.Int(int64(d.Used) + s.queue.pending)
	d.RetryAfter = until(now, last.turn(cost))
	d.ResetAfter = until(now, engine.Later(last.at, last.budget.RestAfter(last.at)))
}

// until returns the time from now to a turn.
func until(now, turn int64) time.Duration {
	if turn == engine.Never {
		return limit.Never
	}
	return time.Duration(engine.Between(now, turn))
}
