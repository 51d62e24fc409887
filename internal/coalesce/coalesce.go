// Package coalesce lets calls that arrive during a round trip share the next one.
//
// Each call names its lanes, such as the keys that it writes or the shard that
// it goes to. A lane has one flight at a time, and serves its calls in order.
// A call whose lanes are free flies at once, so nobody waits for company.
package coalesce

import (
	"context"
	"runtime"
	"sync"
)

// A Group schedules calls into flights. No goroutine runs while it has none.
type Group[T any] struct {
	run                 func(ctx context.Context, calls []*Call[T])
	maxWeight, maxLanes int

	mu    sync.Mutex
	lanes map[string]*lane[T] // those in flight, or waited for
}

// New returns a Group that hands each flight to run, which leaves each call's
// result in its Item. A flight's context ends once all its callers have left.
//
// A flight holds calls up to maxWeight and maxLanes, and one at least. If all
// calls name one lane each, a flight holds the calls of one lane.
func New[T any](maxWeight, maxLanes int, run func(ctx context.Context, calls []*Call[T])) *Group[T] {
	return &Group[T]{run: run, maxWeight: maxWeight, maxLanes: maxLanes, lanes: make(map[string]*lane[T])}
}

// A Call is one caller's part of a flight.
type Call[T any] struct {
	Item T

	ctx    context.Context
	weight int
	done   chan struct{}

	// Guarded by Group.mu.
	lanes  []*lane[T]
	flight *flight[T]
	left   bool

	oneLane [1]*lane[T] // room for the usual lanes
}

// Left reports that the caller's context has ended, so that the call should not
// be charged if it has not been yet.
func (c *Call[T]) Left() bool { return c.ctx.Err() != nil }

// Do puts item on a flight, and returns nil once run has returned. It names one
// lane at least, and none twice. A panic in run is raised again here.
//
// If ctx ends first, Do returns its error at once, whatever run does. The item
// may then still be in use, and must not be read. A flight that all have left
// gives up its lanes, so a driver that hangs does not hold up later calls.
func (g *Group[T]) Do(ctx context.Context, item T, weight int, lanes ...string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := &Call[T]{Item: item, ctx: ctx, weight: weight, done: make(chan struct{})}
	if f := g.arrive(c, lanes); f != nil {
		if ctx.Done() == nil { // it cannot leave, so it may as well do the work
			g.start(g.fly(f))
		} else {
			go g.work(f)
		}
	}

	select {
	case <-c.done:
	case <-ctx.Done():
		if g.leave(c) {
			return ctx.Err()
		}
	}
	if c.flight.panicked != nil {
		panic(c.flight.panicked)
	}
	return nil
}

// arrive queues c, and returns its flight if it can have one now.
func (g *Group[T]) arrive(c *Call[T], names []string) *flight[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.lanes = c.oneLane[:0]
	for _, name := range names {
		l := g.lanes[name]
		if l == nil {
			l = &lane[T]{name: name}
			g.lanes[name] = l
		}
		l.queue = append(l.queue, c)
		c.lanes = append(c.lanes, l)
	}
	return g.board(c.lanes[0])
}

// leave reports whether c left before its flight landed.
func (g *Group[T]) leave(c *Call[T]) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := c.flight
	if f != nil && f.landed {
		return false
	}
	c.left = true
	if f == nil {
		g.start(g.dispatch(c.lanes))
	} else if f.aboard--; f.aboard == 0 {
		f.cancel()
		g.start(g.release(f))
	}
	return true
}

func (g *Group[T]) start(flights []*flight[T]) {
	for _, f := range flights {
		go g.work(f)
	}
}

// work flies f, and goes on with what follows it, on a stack that has grown already.
func (g *Group[T]) work(f *flight[T]) {
	for next := g.fly(f); len(next) > 0; next = g.fly(next[0]) {
		g.start(next[1:])
	}
}

// fly runs f, and returns the flights that can follow.
func (g *Group[T]) fly(f *flight[T]) (next []*flight[T]) {
	defer func() {
		f.panicked = recover()
		f.cancel()
		next = g.land(f)
	}()
	g.run(f.ctx, f.calls)
	return nil
}

// land answers f's callers, and frees its lanes.
func (g *Group[T]) land(f *flight[T]) (next []*flight[T]) {
	crowd := len(f.calls) > 1
	g.mu.Lock()
	if f.landed = true; !crowd {
		next = g.release(f)
	}
	g.mu.Unlock()
	for _, c := range f.calls {
		close(c.done)
	}
	if crowd {
		// Busy callers come straight back. If the next flight left first, they
		// would split into two crowds that take turns, at twice the round trips.
		runtime.Gosched()
		g.mu.Lock()
		next = g.release(f)
		g.mu.Unlock()
	}
	return next
}
