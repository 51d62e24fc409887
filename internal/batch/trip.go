package batch

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"
)

// abandonAfter is how long a round trip counts as in flight, and keeps its keys,
// once all its callers have left. It keeps a driver that hangs from holding up
// later calls for good.
const abandonAfter = time.Second

// A Trip is one round trip to the store, and the calls that share it.
type Trip[K comparable, T Item] struct {
	queue             *Queue[K, T]
	route             *route[K, T]
	ctx               context.Context
	cancel            context.CancelFunc
	started, answered time.Time
	err               error
	panicked          any

	// Guarded by Queue.mu.
	calls    []*Call[K, T]
	lines    []*line[K, T] // whose keys it holds
	keys     int           // how many its calls have
	weight   int
	callers  int // that have not left
	ended    bool
	released bool
	giveUp   *time.Timer

	oneCall [1]*Call[K, T] // room for calls and lines when the store is not busy
	oneLine [1]*line[K, T]
}

func newTrip[K comparable, T Item](q *Queue[K, T], r *route[K, T]) *Trip[K, T] {
	t := &Trip[K, T]{queue: q, route: r}
	t.calls, t.lines = t.oneCall[:0], t.oneLine[:0]
	return t
}

// Context ends when all the callers have left. It has the values of the first.
func (t *Trip[K, T]) Context() context.Context { return t.ctx }

// Calls returns the calls in the order in which they must be decided.
func (t *Trip[K, T]) Calls() []*Call[K, T] { return t.calls }

// Gather adds the calls that have arrived since t left and need only keys that it
// holds. They are thus spared the wait for another round trip.
func (t *Trip[K, T]) Gather() {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	for i := 0; i < len(t.lines) && t.callers > 0; i++ {
		t.queue.fill(t, t.lines[i], true)
	}
}

func (t *Trip[K, T]) add(c *Call[K, T]) {
	c.trip = t
	t.calls = append(t.calls, c)
	t.weight += c.weight
	t.callers++
	t.route.calls--
	for _, l := range c.lines {
		if l.trip == nil {
			l.trip = t
			t.lines = append(t.lines, l)
			t.keys++
		}
	}
}

func (t *Trip[K, T]) begin() {
	slices.SortFunc(t.calls, func(a, b *Call[K, T]) int { return cmp.Compare(a.serial, b.serial) })
	t.ctx, t.cancel = context.WithCancel(context.WithoutCancel(t.calls[0].caller.ctx))
}

var errExited = errors.New("the store's driver ended its goroutine")

// send runs t, and returns the round trips that can follow it.
func (q *Queue[K, T]) send(t *Trip[K, T]) (next []*Trip[K, T]) {
	returned := false
	defer func() {
		t.panicked = recover()
		if next = q.finish(t); !returned {
			q.start(next) // This goroutine may be about to end.
			next = nil
		}
	}()
	t.err = errExited
	t.err, returned = q.timedRun(t), true
	return nil
}

func (q *Queue[K, T]) timedRun(t *Trip[K, T]) error {
	t.started = time.Now()
	if t.route.running.Add(1) == 1 {
		t.route.heard.Store(&t.started)
	}
	defer t.route.running.Add(-1)
	if err := q.run(t); err != nil {
		return err
	}
	t.answered = time.Now()
	t.route.heard.Store(&t.answered)
	took := t.answered.Sub(t.started)
	q.roundTrip.Store(int64(took))
	// The callers will tell their Client too, but in a busy process that can take long.
	if w := t.calls[0].caller.watch; w != nil {
		w.listener.Answered(took)
	}
	return nil
}

// finish answers t's callers, and returns the round trips that can follow it.
func (q *Queue[K, T]) finish(t *Trip[K, T]) []*Trip[K, T] {
	t.cancel()
	q.mu.Lock()
	t.ended = true
	q.mu.Unlock()
	if t.giveUp != nil {
		t.giveUp.Stop()
	}

	for _, c := range t.calls {
		if w := c.caller.watch; c.abandoned && !c.skipped && w != nil && t.err == nil {
			w.listener.Missed(c.Item.Decisions())
		}
	}
	if len(t.calls) == 1 {
		defer close(t.calls[0].done)
		return q.release(t)
	}
	for _, c := range t.calls {
		close(c.done)
	}
	// Busy callers come straight back with their next calls, so give them time to. Otherwise
	// they would split into two groups, and need twice the round trips. A group with many keys
	// may split, since then the store has the most to do, and should not be kept waiting.
	if !q.isEnough(2 * t.keys) {
		runtime.Gosched()
	}
	return q.release(t)
}

// release stops counting t as in flight, and returns the round trips that can leave now.
func (q *Queue[K, T]) release(t *Trip[K, T]) []*Trip[K, T] {
	q.mu.Lock()
	defer q.mu.Unlock()
	if t.released {
		return nil
	}
	t.released = true
	t.route.trips--
	q.freeKeys(t)
	return q.nextTrips(t.route)
}
