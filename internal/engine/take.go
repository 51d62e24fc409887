package engine

import (
	"math"
	"time"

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

// Charge states a charge under r.
func (r *Rule) Charge(cost int, blockFor time.Duration, peek, dryRun bool) Charge {
	c := Charge{Rule: r, Cost: int64(cost), Peek: peek, DryRun: dryRun}
	if blockFor != 0 { // spares most charges a division
		c.BlockFor = r.Span(blockFor)
	}
	return c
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
func (b *Budget) Decide(c Charge, now int64, passes bool) (d limit.Decision) {
	b.DecideInto(&d, &c, now, passes)
	d.At = c.Rule.Time(now)
	return d
}

// DecideInto is Decide for a hot path, where copying a Decision would cost more
// than making it. It fills in d, which must be zero, but for At.
func (b *Budget) DecideInto(d *limit.Decision, c *Charge, now int64, passes bool) {
	r := c.Rule
	s, meter := b.under(r, now)
	wait, blocked := s.wait(r, now, c.Cost), s.blockedFor(now) > 0
	d.Allowed, d.Blocked = wait == 0 && !blocked, blocked && wait != Never

	switch {
	case c.Peek:
	case d.Allowed && passes && c.Cost > 0 && r.Meters():
		b.spend(s, r, c.Cost)
		s = b.State
	default:
		if meter != b.Rule && !s.empty(meter) && !b.drainsAs(s, meter) {
			b.State, b.Rule = s, meter
		}
		if wait > 0 && wait != Never && !blocked {
			b.Block(now, c.BlockFor)
			s.Block(now, c.BlockFor)
		}
	}

	block, used := s.blockedFor(now), s.used(meter)
	d.Used, d.Limit = Int(used), r.Limit
	d.RetryAfter, d.ResetAfter = r.Duration(max(wait, block)), r.Duration(s.rest(meter, now))
	switch {
	case block > 0:
	case r.Capacity > used:
		d.Remaining = int(r.Capacity - used)
	case r.Limit.IsUnlimited():
		d.Remaining = math.MaxInt
	}
}

// drainsAs reports whether s, which is b's usage under the rule meter, drains just as b does.
func (b *Budget) drainsAs(s State, meter *Rule) bool {
	if b.Rule.Period != meter.Period {
		return false
	}
	if b.Rule.Kind.IsBucket() {
		return b.Rule.Count == meter.Count
	}
	return b.Rule.Kind != FixedWindow || b.B == s.B
}

// Int returns a usage as an int, which on a 32-bit machine may not hold it.
func Int(used int64) int { return int(min(used, math.MaxInt)) }
