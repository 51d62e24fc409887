package engine

import "github.com/weir/weir/limit"

// A Receipt is what Settle needs to know of an admitted charge and its decision.
type Receipt struct {
	Rule                      *Rule
	Cost, At, RestAfter, Used int64
}

// NewReceipt returns the receipt for c, which was admitted as d.
func NewReceipt(c Charge, d limit.Decision) Receipt {
	r := c.Rule
	return Receipt{
		Rule:      r,
		Cost:      min(c.Cost, r.Capacity),
		At:        r.Ticks(d.At),
		RestAfter: r.Span(max(d.ResetAfter, 0)),
		Used:      min(int64(max(d.Used, 0)), r.Capacity),
	}
}

// Settle corrects a charge to its actual cost. More is spent now, whether or not
// it fits. Less is refunded, as far as it has not expired or refilled.
//
// It leaves usage under the rule that it has, since the receipt's may be older.
func (b *Budget) Settle(r Receipt, now, actual int64) {
	if actual == r.Cost || !r.Rule.Meters() {
		return
	}
	s, meter := b.advanced(now), b.Rule
	switch {
	case actual > r.Cost:
		if s.empty(meter) {
			s, meter = b.under(r.Rule, now)
		}
		b.spend(s, meter, actual-r.Cost)
	case !s.empty(meter) && r.At >= b.Since:
		b.State = meter.algo.refund(s, r, r.Cost-actual)
	}
}
