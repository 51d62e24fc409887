package backend

import (
	"context"
	"time"

	"github.com/weir/weir/limit"
)

// leaseWaits is how often a call waits for another's answer before it asks itself.
const leaseWaits = 2

// A leasePart is where one charge of a batch gets its budget.
type leasePart struct {
	key  *hotKey // nil if cold
	held *lease  // that it was spent from
}

func (p *leasePart) hold(c *Charge, now int64, d *limit.Decision) bool {
	if l := p.key.lease.Load(); l != nil && l.spend(c, now, d) {
		p.held = l
	}
	return p.held != nil
}

// release undoes the holds of a batch that did not pass.
func (ls *leases) release(parts []leasePart, charges []Charge, decisions []limit.Decision) {
	for i, p := range parts {
		if cost := charges[i].Cost; p.held != nil && cost > 0 && !charges[i].Peek {
			if !p.held.unspend(cost) {
				ls.refundLater(p.held, 0, func() int { return cost })
			}
			p.held.describe(max(p.held.left.Load(), int64(cost)), &decisions[i])
		}
	}
}

func (ls *leases) takeAll(ctx context.Context, charges []Charge) ([]limit.Decision, error) {
	decisions := make([]limit.Decision, len(charges))
	if ls.takeAllLocally(charges, decisions) {
		return decisions, nil
	}
	e := ls.newErrand(ctx)
	defer e.end()
	parts := make([]leasePart, len(charges))
	for i := range parts {
		parts[i].key = ls.warm(&e, &charges[i])
	}
	for range leaseWaits {
		flight := flightToShare(parts)
		if flight == nil {
			break
		}
		select {
		case <-flight:
		case <-e.bounded().Done():
			return nil, e.explain(e.ctx.Err())
		}
		if ls.takeAllLocally(charges, decisions) {
			return decisions, nil
		}
	}

	err := ls.ask(&e, ls.prepare(&e, parts, charges, decisions), decisions)
	if err != nil || !passes(charges, decisions) {
		ls.release(parts, charges, decisions)
	}
	if err != nil {
		return nil, e.explain(err)
	}
	return decisions, nil
}

// flightToShare returns an answer worth waiting for. There is none for a batch
// with a cold key, which has to go to the store anyway.
func flightToShare(parts []leasePart) (flight <-chan struct{}) {
	for _, p := range parts {
		if p.key == nil {
			return nil
		}
		if flight == nil {
			flight = p.key.inFlight()
		}
	}
	return flight
}

func passes(charges []Charge, decisions []limit.Decision) bool {
	for i := range charges {
		if !decisions[i].Allowed && !charges[i].DryRun {
			return false
		}
	}
	return true
}

// An orderLine is one charge that goes to the store.
type orderLine struct {
	charge Charge
	index  int // in the batch
	key    *hotKey
	stale  *lease // the lease that could not cover it
	size   int    // the cost to ask for: more than the charge's buys a lease
	flies  bool
}

func (o *orderLine) buys() bool { return o.size > o.charge.Cost }

// prepare spends from leases what they cover, and returns the order for the rest.
// A lease that falls short goes back first, or the store would count it against the charge.
func (ls *leases) prepare(e *errand, parts []leasePart, charges []Charge, decisions []limit.Decision) []orderLine {
	var order []orderLine
	for i := range parts {
		p, c := &parts[i], &charges[i]
		line := orderLine{charge: *c, index: i, key: p.key, size: c.Cost}
		if p.key != nil {
			line.stale = p.key.lease.Load()
			if p.hold(c, ls.clock.Nanos(), &decisions[i]) {
				continue
			}
			if !c.Peek && c.Cost <= c.capacity() {
				ls.giveBack(e, p.key, line.stale)
			}
		}
		order = append(order, line)
	}
	return order
}

// ask has the store decide order, and buys leases in the same step.
func (ls *leases) ask(e *errand, order []orderLine, decisions []limit.Decision) error {
	if err := ended(e.ctx); err != nil || len(order) == 0 {
		return err
	}
	buys := false
	for i := range order {
		if o := &order[i]; o.key != nil {
			o.size, o.flies = o.key.order(&o.charge, o.stale, ls.clock.Nanos(), ls.life)
			buys = buys || o.buys()
		}
	}
	var answers []limit.Decision
	var err error
	if ctx := e.ctx; buys && ctx.Done() != nil {
		// A purchase outlives its buyer, or each one who left would lose a lease.
		answers, err = launch(func() ([]limit.Decision, error) { return ls.send(context.WithoutCancel(ctx), order) }).await(ctx, nil)
	} else {
		answers, err = ls.send(ctx, order)
	}
	if err == nil && buys && tooLarge(order, answers) {
		for i := range order {
			order[i].size, order[i].flies = order[i].charge.Cost, false
		}
		if err = ended(e.bounded()); err == nil {
			answers, err = ls.send(e.ctx, order)
		}
	}
	if err != nil {
		return err
	}
	for i, d := range answers {
		decisions[order[i].index] = d
	}
	return nil
}

// tooLarge reports whether a purchase was refused, which says nothing of its charge.
func tooLarge(order []orderLine, answers []limit.Decision) bool {
	for i := range order {
		if order[i].buys() && !answers[i].Allowed {
			return true
		}
	}
	return false
}

// send is one round trip. It returns each decision as its own charge would see it.
func (ls *leases) send(ctx context.Context, order []orderLine) ([]limit.Decision, error) {
	defer func() {
		for i := range order {
			if order[i].flies {
				order[i].key.land()
			}
		}
	}()
	charges := make([]Charge, len(order))
	for i := range order {
		if charges[i] = order[i].charge; order[i].buys() {
			charges[i].Cost, charges[i].BlockFor = order[i].size, 0
		}
	}
	sent := ls.clock.Nanos()
	decisions, err := ls.store.takeAll(ctx, charges)
	if err != nil {
		return nil, err
	}
	spent := passes(charges, decisions)
	for i := range order {
		if o := &order[i]; o.key != nil {
			ls.record(o, &answer{charge: charges[i], decision: decisions[i], sent: sent}, spent, &decisions[i])
		}
	}
	return decisions, nil
}

// record tells o's key of the store's answer, and makes a lease of what was bought.
func (ls *leases) record(o *orderLine, a *answer, spent bool, d *limit.Decision) {
	span := ls.life
	if !d.Allowed {
		span = a.pause(ls.life)
	} else if spent && o.buys() {
		span = min(span, a.windowLeft())
	}
	a.until = a.sent + int64(span)
	if !spent || !o.buys() {
		o.key.hear(a, nil)
		return
	}
	l, k := &lease{answer: *a}, o.key
	left := int64(o.size - o.charge.Cost)
	l.left.Store(left)
	l.describe(left, d)
	k.hear(a, l)
	ls.refundLater(l, time.Duration(a.until-ls.clock.Nanos()), func() int { return k.close(l) })
}
