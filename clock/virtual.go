package clock

import (
	"container/heap"
	"context"
	"sync"
	"time"
)

// Virtual is a [Clock] that moves only by [Virtual.Advance] and [Virtual.Set].
// It is safe for concurrent use, and starts no goroutine: timers run in the
// goroutine that moves the clock, and may call any of its methods.
type Virtual struct {
	mu sync.Mutex
	// now trails target while the timers between the two run. All movers share
	// the target, so that advances which overlap add up.
	now, target time.Time
	timers      timerHeap
	armed       uint64        // timers ever armed
	onArm       chan struct{} // closed by the next AfterFunc; nil unless BlockUntil waits
}

// NewVirtual returns a clock that stands at start. Limiters count 64-bit
// nanoseconds, and need its year to stay between 1678 and 2262.
func NewVirtual(start time.Time) *Virtual {
	// A monotonic reading would take the place of the wall time in comparisons.
	start = start.Round(0)
	return &Virtual{now: start, target: start}
}

// Now returns the time at which the clock stands.
func (v *Virtual) Now() time.Time {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.now
}

// AfterFunc arranges for f to be called when the clock is moved to Now plus d,
// or past it. If d is not positive, the next move calls f, even Advance(0).
func (v *Virtual) AfterFunc(d time.Duration, f func()) Timer {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.armed++
	t := &timer{clock: v, when: v.now.Add(max(d, 0)), immediate: d <= 0, order: v.armed, f: f}
	heap.Push(&v.timers, t)
	if v.onArm != nil {
		close(v.onArm)
		v.onArm = nil
	}
	return t
}

// Advance moves the clock by d. Before it returns it runs the timers that fall
// due, including any that they arm: the earliest first, equals in the order they
// were armed, and each with Now at its own time. A negative d moves the clock
// back, as [Virtual.Set] does.
//
// Overlapping calls add up, and share the due timers between them.
func (v *Virtual) Advance(d time.Duration) {
	v.mu.Lock()
	v.aim(v.target.Add(d))
	v.mu.Unlock()
	v.runDue()
}

// Set moves the clock to t, and runs timers as [Virtual.Advance] does. The clock
// may go backwards: pending timers keep their times, and so are further away.
func (v *Virtual) Set(t time.Time) {
	v.mu.Lock()
	v.aim(t.Round(0))
	v.mu.Unlock()
	v.runDue()
}

// BlockUntil waits until at least n timers are pending, or returns the error of
// ctx. A test calls it to know that a goroutine is waiting before it advances.
func (v *Virtual) BlockUntil(ctx context.Context, n int) error {
	for {
		v.mu.Lock()
		if len(v.timers) >= n {
			v.mu.Unlock()
			return nil
		}
		if v.onArm == nil {
			v.onArm = make(chan struct{})
		}
		onArm := v.onArm
		v.mu.Unlock()

		select {
		case <-onArm:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// aim sets the time to move to. The caller holds the lock.
func (v *Virtual) aim(target time.Time) {
	v.target = target
	if !target.Before(v.now) {
		return
	}
	v.now = target
	// A timer with no delay is due whichever way the clock moves.
	for _, t := range v.timers {
		if t.immediate {
			t.when = target
		}
	}
	heap.Init(&v.timers)
}

func (v *Virtual) runDue() {
	for t := v.nextDue(); t != nil; t = v.nextDue() {
		t.f()
	}
}

// nextDue moves the clock to the next due timer and hands it over, or else to
// the target.
func (v *Virtual) nextDue() *timer {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.timers) == 0 || v.timers[0].when.After(v.target) {
		v.now = v.target
		return nil
	}
	t := v.timers[0]
	heap.Pop(&v.timers)
	v.now = t.when
	return t
}
