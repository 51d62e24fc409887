package coalesce

import "context"

// Everything here runs under Group.mu.

type lane[T any] struct {
	name   string
	flight *flight[T] // the one that holds it
	queue  []*Call[T]
}

type flight[T any] struct {
	ctx      context.Context
	cancel   context.CancelFunc
	calls    []*Call[T]
	lanes    []*lane[T]
	weight   int
	aboard   int // callers that have not left
	landed   bool
	panicked any
}

// front returns the first call that still waits, or nil.
func (l *lane[T]) front() *Call[T] {
	for len(l.queue) > 0 && (l.queue[0].left || l.queue[0].flight != nil) {
		l.queue[0] = nil
		l.queue = l.queue[1:]
	}
	if len(l.queue) == 0 {
		return nil
	}
	return l.queue[0]
}

// release frees f's lanes, and returns the flights that this lets go.
func (g *Group[T]) release(f *flight[T]) []*flight[T] {
	lanes := f.lanes
	f.lanes = nil
	for _, l := range lanes {
		l.flight = nil
	}
	return g.dispatch(lanes)
}

// dispatch boards what it can on lanes, and forgets those that are left idle.
func (g *Group[T]) dispatch(lanes []*lane[T]) (flights []*flight[T]) {
	for _, l := range lanes {
		if f := g.board(l); f != nil {
			flights = append(flights, f)
		} else if l.flight == nil && l.front() == nil {
			delete(g.lanes, l.name)
		}
	}
	return flights
}

// board returns a flight of the calls that can go now, found from the lane
// first through the lanes that they name, or nil if there are none.
func (g *Group[T]) board(first *lane[T]) *flight[T] {
	c := first.front()
	if c == nil || !g.fits(nil, c) {
		return nil
	}
	f := new(flight[T])
	f.take(c)
	// A call that was passed over becomes first in all its lanes when some call
	// ahead of it boards. So go round until a round adds none.
	for boarded := 0; boarded < len(f.calls); {
		boarded = len(f.calls)
		for i := 0; i < len(f.lanes); i++ {
			for c := f.lanes[i].front(); c != nil && g.fits(f, c); c = f.lanes[i].front() {
				f.take(c)
			}
		}
	}

	f.aboard = len(f.calls)
	if f.aboard == 1 {
		f.ctx, f.cancel = c.ctx, func() {}
	} else {
		f.ctx, f.cancel = context.WithCancel(context.WithoutCancel(c.ctx))
	}
	return f
}

// fits reports whether c can board f, or a new flight if f is nil.
func (g *Group[T]) fits(f *flight[T], c *Call[T]) bool {
	added := 0
	for _, l := range c.lanes {
		if l.flight != nil && l.flight != f || l.front() != c {
			return false
		}
		if l.flight == nil {
			added++
		}
	}
	return f == nil || f.weight+c.weight <= g.maxWeight && len(f.lanes)+added <= g.maxLanes
}

func (f *flight[T]) take(c *Call[T]) {
	c.flight = f
	f.calls = append(f.calls, c)
	f.weight += c.weight
	for _, l := range c.lanes {
		if l.flight == nil {
			l.flight = f
			f.lanes = append(f.lanes, l)
		}
	}
}
