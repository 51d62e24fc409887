package backend

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/limit"
)

const (
	// leaseGrowth bounds a lease to this many times what was just asked for, so that
	// a short burst does not buy for a long one.
	leaseGrowth = 4
	// leaseShare bounds a lease to one part in this many of what the store had left,
	// so that the leases of a fleet shrink as the budget runs out.
	leaseShare = 8
)

// A hotKey is what a Client knows of one busy budget under one limit.
type hotKey struct {
	name  Charge // of which only Key, Group, Strategy and Limit count
	hash  uint64
	lease atomic.Pointer[lease]
	heard atomic.Pointer[answer] // the store's latest

	mu        sync.Mutex
	flight    chan struct{} // closed when the one who asks for everybody has an answer
	asked     float64       // the cost wanted from since on
	since     int64
	room      int   // what the store had left, at the last word
	windowEnd int64 // in local nanoseconds
	busy      bool  // since the last look for idleness
	dropped   bool
}

func (k *hotKey) is(c *Charge) bool { return k.name.sameBudget(c) }

// recall answers c without spending, and reports whether it could. That c fits
// grants nothing: only a lease's spend does.
func (k *hotKey) recall(c *Charge, now int64, d *limit.Decision) bool {
	if l := k.lease.Load(); l != nil && l.covers(c, now, d) {
		return true
	}
	a := k.heard.Load()
	return a != nil && a.holds(now) && a.repeat(c, now, d)
}

func (k *hotKey) inFlight() <-chan struct{} {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.flight
}

// order returns the cost to ask the store for in place of c's, which the lease
// stale could not cover. It reports whether the caller now asks for everybody,
// and so must call land.
func (k *hotKey) order(c *Charge, stale *lease, now int64, life time.Duration) (size int, flies bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.busy = true
	if k.flight != nil || k.lease.Load() != stale {
		return c.Cost, false
	}
	size = c.Cost
	// A dry run can be refused by a batch that passes, with no second try for it.
	if c.Cost > 0 && !c.Peek && !c.DryRun {
		size = k.size(c.Cost, now, life)
	}
	if a := k.heard.Load(); size > c.Cost || a != nil && !a.decision.Allowed {
		k.flight, flies = make(chan struct{}), true
	}
	return size, flies
}

// size returns the multiple of cost that recent demand would spend in a lease's time.
func (k *hotKey) size(cost int, now int64, life time.Duration) int {
	if elapsed := now - k.since; elapsed > int64(life) {
		k.asked, k.since = k.asked*float64(life)/float64(elapsed), now-int64(life)
	}
	span := int64(life)
	if k.windowEnd > now {
		span = min(span, k.windowEnd-now)
	}
	want := k.asked * min(leaseGrowth, float64(span)/float64(max(now-k.since, 1)))
	k.asked += float64(cost)
	if want < leaseGrowth*float64(cost) { // a purchase and a return would save nothing
		return cost
	}
	return max(int(min(want, float64(k.room/leaseShare)))/cost, 1) * cost
}

func (k *hotKey) land() {
	k.mu.Lock()
	defer k.mu.Unlock()
	close(k.flight)
	k.flight = nil
}

// hear takes note of an answer, and of the lease that came with it, if any.
func (k *hotKey) hear(a *answer, bought *lease) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.room = a.decision.Remaining
	if left := a.windowLeft(); a.decision.Allowed && left != limit.Never {
		k.windowEnd = a.sent + int64(left)
	}
	switch {
	case k.dropped:
		return
	case bought != nil:
		k.asked, k.since = 0, a.sent
		k.lease.Store(bought)
	case a.blocks():
		k.lease.Store(nil)
	}
	k.heard.Store(a)
}

// close ends l, and returns how much of it was not spent.
func (k *hotKey) close(l *lease) (unspent int) {
	left := l.left.Swap(leaseClosed)
	if left == leaseClosed {
		return 0
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if l.sent >= k.since {
		k.asked += float64(l.charge.Cost - int(left))
	}
	return int(left)
}

// settled takes note that a charge cost extra more than it was admitted for, or
// less. It reports whether that may have put the budget in debt.
func (k *hotKey) settled(extra int) (inDebt bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if extra < 0 {
		k.heard.Store(nil)
		return false
	}
	inDebt = extra > k.room
	k.room -= min(extra, k.room)
	return inDebt
}

// idle reports whether nobody has asked the store for k since the last call.
func (k *hotKey) idle() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	idle := k.dropped || !k.busy && k.flight == nil
	k.busy = false
	return idle
}

// drop stops k from answering, and returns its lease, if it has one.
func (k *hotKey) drop() *lease {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.dropped = true
	k.heard.Store(nil)
	return k.lease.Swap(nil)
}
