package engine

import (
	"math"

	"github.com/weir/weir/limit"
)

// A Charge asks a budget for Cost under Rule. It is a backend.Charge in ticks.
type Charge struct {
	Rule     *Rule
	Cost     int64
	BlockFor int64
	Peek     bool
	DryRun   bool
}

// Vetoes reports whether c stops the batch that it is in. It changes nothing.
//
// A batch passes if none of its charges vetoes. Each is then given to Decide.
func (b *Budget) Vetoes(c Charge, now int64) bool {
	return !c.DryRun && b.Wait(c.Rule, now, c.Cost) > 0
}

// Take decides c alone.
func (b *Budget) Take(c Charge, now int64) limit.Decision { return b.Decide(c, now, true) }

// Decide answers for c, and spends it if it fits and its batch passes.
//
// A peek changes nothing. Any other charge that spends nothing changes the
// budget in two cases only: it starts a block, or it brings a new limit for
// usage that is there, which must drain at the new rate for RetryAfter to hold.
func (b *Budget) Decide(c Charge, now int64, passes bool) limit.Decision {
	r := c.Rule
	next := b.under(r, now)
	wait, blocked := next.wait(r, now, c.Cost), next.blockedFor(now) > 0
	fits := wait == 0 && !blocked

	if !c.Peek {
		if fits && passes && c.Cost > 0 && r.Meters() {
			next.spend(c.Cost)
			*b = next
		} else if next.Rule != b.Rule && !next.empty() && !b.drainsAs(&next) {
			*b = next
		}
		if !fits && !blocked && wait != Never {
			b.Block(now, c.BlockFor)
			next.Block(now, c.BlockFor)
		}
	}

	block, used := next.blockedFor(now), next.used()
	d := limit.Decision{
		Allowed:    fits,
		Blocked:    blocked && wait != Never,
		Used:       Int(used),
		RetryAfter: r.Duration(max(wait, block)),
		ResetAfter: r.Duration(next.rest(now)),
		At:         r.Time(now),
		Limit:      r.Limit,
	}
	switch {
	case block > 0:
	case r.Capacity > used:
		d.Remaining = int(r.Capacity - used)
	case r.Limit.IsUnlimited():
		d.Remaining = math.MaxInt
	}
	return d
}

// drainsAs reports whether next, which is b under another Rule, drains just as b does.
func (b *Budget) drainsAs(next *Budget) bool {
	if b.Rule.Period != next.Rule.Period {
		return false
	}
	if b.Rule.Kind.IsBucket() {
		return b.Rule.Count == next.Rule.Count
	}
	return b.Rule.Kind != FixedWindow || b.B == next.B
}

// Int returns a usage as an int, which on a 32-bit machine may not hold it.
func Int(used int64) int { return int(min(used, math.MaxInt)) }
