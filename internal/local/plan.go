package local

import (
	"container/list"
	"math"

	"github.com/weir/weir/internal/engine"
)

// noReservation is the time of the reservation ahead of someone who has none.
const noReservation = math.MinInt64

// A plan walks a queue in order of turns, and charges a budget as it goes. A
// copy of a bucket's plan is independent of it, and only buckets have reservations.
type plan struct {
	rule           *engine.Rule
	budget         engine.Budget
	at             int64 // no turn to come is before it
	behind         int64 // the time of the last reservation passed
	waiter, booked *list.Element
}

func ticketOf(e *list.Element) *ticket { return e.Value.(*ticket) }

// bookedIsNext reports whether the next turn is a reservation's.
func (p *plan) bookedIsNext() bool {
	return p.booked != nil && (p.waiter == nil || ticketOf(p.booked).due <= ticketOf(p.waiter).behind)
}

// turn returns the earliest time from p.at on at which cost fits, or engine.Never.
func (p *plan) turn(cost int64) int64 {
	wait := p.budget.Wait(p.rule, p.at, cost)
	if wait == engine.Never {
		return engine.Never
	}
	return engine.Later(p.at, wait)
}

// spend charges cost at its turn.
func (p *plan) spend(cost, turn int64) {
	p.at = max(p.at, turn)
	p.budget.Spend(p.rule, turn, cost)
}

// passBooked charges the next reservation, and returns it.
func (p *plan) passBooked() *ticket {
	r := ticketOf(p.booked)
	p.booked, p.behind = p.booked.Next(), r.due
	p.spend(r.cost, r.due)
	return r
}

// passWaiters goes as far as the last waiter, and has serve charge each.
func (p *plan) passWaiters(serve func(p *plan, w *ticket)) {
	for p.waiter != nil {
		if p.bookedIsNext() {
			p.passBooked()
			continue
		}
		w := ticketOf(p.waiter)
		p.waiter = p.waiter.Next()
		serve(p, w)
	}
}

// serve charges a waiter where it stands.
func (p *plan) serve(w *ticket) {
	w.behind = p.behind // the one that it was behind may have been cancelled
	p.spend(w.cost, p.turn(w.cost))
}

// place returns the first turn for cost that leaves room for every reservation,
// and passes those that are ahead of it.
func (p *plan) place(cost int64) int64 {
	for {
		turn := p.turn(cost)
		r := p.crowdedOut(cost, turn)
		if r == nil || turn == engine.Never {
			return turn
		}
		// A later turn ahead of r would leave it less room still.
		for passed := p.passBooked(); passed != r; {
			passed = p.passBooked()
		}
	}
}

// crowdedOut returns the first reservation that is due before turn, or that
// would not fit after a charge of cost then, or nil.
func (p plan) crowdedOut(cost, turn int64) *ticket {
	if p.booked == nil {
		return nil
	}
	p.spend(cost, turn)
	for p.booked != nil {
		if r := p.passBooked(); r.due < turn || p.rule.Meters() && p.budget.Used(r.due) > p.rule.Capacity {
			return r
		}
	}
	return nil
}
