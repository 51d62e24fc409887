package backend

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// deadlines lets the calls that arrive close together share one timer, which
// costs more than the rest of a Client's work. Each gets the deadline of the
// first, so none outlasts its own.
type deadlines struct {
	timeout time.Duration
	sharing time.Duration // how long after its start a deadline is handed out
	// notice is how long before a call is given up its context ends, so that a
	// store can still say that it met contention and was not silent.
	notice time.Duration
	latest atomic.Pointer[deadline]
}

type deadline struct {
	start  time.Time
	ctx    context.Context // for the store
	giveUp <-chan struct{} // for the caller
}

func (ds *deadlines) init(timeout time.Duration, prompt bool) {
	ds.timeout, ds.sharing = timeout, timeout/64
	if !prompt {
		ds.notice = timeout / 64
	}
}

func (ds *deadlines) next() *deadline { return ds.at(time.Now()) }

func (ds *deadlines) at(now time.Time) *deadline {
	// Only in a synctest bubble has the time no monotonic reading. A channel must
	// not leave its bubble, and bubbles cannot be told apart, so there none is shared.
	if now == now.Round(0) { //nolint:staticcheck // == compares the monotonic readings, which Equal would not
		return ds.starting(now)
	}
	d := ds.latest.Load()
	if d == nil || now.Sub(d.start) >= ds.sharing || now.Before(d.start) {
		d = ds.starting(now)
		ds.latest.Store(d)
	}
	return d
}

func (ds *deadlines) starting(now time.Time) *deadline {
	d := &deadline{start: now, ctx: expiring(now.Add(ds.timeout - ds.notice))}
	if ds.notice > 0 {
		d.giveUp = expiring(now.Add(ds.timeout)).Done()
	} else {
		d.giveUp = d.ctx.Done()
	}
	return d
}

// expiring returns a context that nothing but its deadline ends or frees.
func expiring(at time.Time) context.Context {
	ctx, cancel := context.WithDeadline(context.Background(), at)
	_ = cancel
	return ctx
}

// timedOut reports whether err says only that timed has ended.
func timedOut(timed context.Context, err error) bool {
	return errors.Is(err, context.DeadlineExceeded) && !concernsCaller(err) && ended(timed) != nil
}

// explain names the timeout in an error that it caused.
func (ds *deadlines) explain(timed context.Context, err error) error {
	if timedOut(timed, err) {
		return fmt.Errorf("no answer within %v: %w", ds.timeout, err)
	}
	return err
}

// with returns a context that ends at d, and has the values of caller.
func (d *deadline) with(caller context.Context) context.Context {
	if caller == context.Background() {
		return d.ctx
	}
	return &valuesContext{d.ctx, caller}
}

type valuesContext struct {
	context.Context
	values context.Context
}

// Value asks the embedded context first, since package context finds by a key
// the one to hang a derived context on.
func (c *valuesContext) Value(key any) any {
	if v := c.Context.Value(key); v != nil {
		return v
	}
	return c.values.Value(key)
}
