package engine

// A Budget is what has been used of one limit, and any block on it. The zero
// Budget is unused.
type Budget struct {
	State
	// Rule is the one that State is stated in, and drains under: the last that
	// metered it. It is nil until there was one.
	Rule *Rule
	// Since is when the usage last rose from nothing. No earlier charge is left
	// to be refunded.
	Since int64
}

// advanced returns the State at now, or at its own time if that is later.
func (b *Budget) advanced(now int64) State {
	if b.Rule == nil {
		return State{At: now, More: b.More}
	}
	return b.Rule.algo.advance(b.State, max(now, b.At))
}

// under returns the budget as it would be at now if r took over then.
func (b *Budget) under(r *Rule, now int64) Budget {
	next := Budget{b.advanced(now), b.Rule, b.Since}
	if r != b.Rule && r.Meters() {
		if b.Rule != nil {
			next.State = r.algo.adopt(next.State, b.Rule)
		}
		next.Rule = r
	}
	return next
}

// The methods from here to Adopt are for a budget that under returned.

func (b *Budget) empty() bool { return b.Rule == nil || b.Rule.algo.empty(b.State) }

func (b *Budget) used() int64 {
	if b.Rule == nil {
		return 0
	}
	return b.Rule.algo.used(b.State)
}

// wait returns the ticks until r admits cost, a block aside. Cost 0 asks for 1.
func (b *Budget) wait(r *Rule, now, cost int64) int64 {
	cost = max(cost, 1)
	switch {
	case cost <= r.Capacity:
		return b.since(now, r.algo.wait(b.State, cost))
	case r.Limit.IsUnlimited():
		return 0
	default:
		return Never
	}
}

func (b *Budget) rest(now int64) int64 {
	if b.Rule == nil {
		return b.blockedFor(now)
	}
	return max(b.blockedFor(now), b.since(now, b.Rule.algo.rest(b.State)))
}

func (b *Budget) spend(cost int64) {
	if b.empty() {
		b.Since = b.At
		if b.More != nil {
			b.More.Refunds = b.More.Refunds[:0]
		}
	}
	b.State = b.Rule.algo.spend(b.State, min(cost, MaxUsed))
}

// Adopt puts the budget under r from now on, and keeps its usage.
func (b *Budget) Adopt(r *Rule, now int64) { *b = b.under(r, now) }

// Wait returns the ticks until r admits cost, or Never. It changes nothing.
func (b *Budget) Wait(r *Rule, now, cost int64) int64 {
	next := b.under(r, now)
	return max(next.wait(r, now, cost), next.blockedFor(now))
}

// Spend charges cost under r whether or not it fits, and returns what it
// charged, which is nothing unless r meters.
func (b *Budget) Spend(r *Rule, now, cost int64) int64 {
	if cost == 0 || !r.Meters() {
		return 0
	}
	b.Adopt(r, now)
	b.spend(cost)
	return cost
}

// Block refuses every cost for span ticks from now, unless a block lasts longer already.
func (b *Budget) Block(now, span int64) {
	if span > 0 {
		more := b.more()
		more.BlockedUntil = max(more.BlockedUntil, Later(now, span))
	}
}

// Used returns the usage at now, rounded up.
func (b *Budget) Used(now int64) int64 {
	next := Budget{State: b.advanced(now), Rule: b.Rule}
	return next.used()
}

// RestAfter returns the ticks until nothing is used and nothing blocked. From
// then on the zero Budget decides alike, so a store lets this one expire.
func (b *Budget) RestAfter(now int64) int64 {
	next := Budget{State: b.advanced(now), Rule: b.Rule}
	return next.rest(now)
}

// Unused returns the State of a budget whose Rule is set before its first charge.
func Unused() State { return State{At: longAgo} }

// Admit spends 1 if it fits, and reports whether it did. It is Take cut down for
// speed, for a State that is under r already and is never settled.
func (r *Rule) Admit(s *State, now int64) bool {
	if s.blockedFor(now) > 0 {
		return false
	}
	switch algo := r.algo.(type) {
	case *gcra:
		return algo.admit(s, now)
	case nil:
		return r.Limit.IsUnlimited()
	default:
		next := algo.advance(*s, max(now, s.At))
		if algo.wait(next, 1) > 0 {
			return false
		}
		*s = algo.spend(next, 1)
		return true
	}
}
