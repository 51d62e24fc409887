package backend

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/breaker"
)

// An operation is one method of a store, with argument A and result R.
type operation[A, R any] struct {
	name    string
	send    func(context.Context, A) (R, error)
	subject func(A) Charge // a budget that the call touches
}

// mayOutliveCaller reports whether a store may read a call's argument after the
// call has returned.
func (g *guard) mayOutliveCaller(ctx context.Context) bool {
	return !g.direct && (!g.prompt || ctx.Done() != nil)
}

// call sends arg to the store, within g's timeout and if its breaker allows.
func (op operation[A, R]) call(ctx context.Context, g *guard, arg A) (r R, err error) {
	switch {
	case g.direct:
		_, err = g.judge(ctx, op.name, time.Time{}, func() (err error) {
			r, err = op.send(ctx, arg)
			return err
		})
	case ctx.Done() != nil && g.breaker.State() == breaker.HalfOpen:
		r, err = op.probe(ctx, g, arg)
	case g.prompt:
		r, err = op.inline(ctx, g, arg)
	default:
		r, err = op.aside(ctx, g, arg)
	}
	if err != nil {
		var none R
		return none, err
	}
	return r, nil
}

// probe makes a call that keeps the breaker's one slot even if its caller leaves.
func (op operation[A, R]) probe(ctx context.Context, g *guard, arg A) (R, error) {
	p := launch(func() (R, error) { return op.call(context.WithoutCancel(ctx), g, arg) })
	return p.await(ctx, nil)
}

// inline calls a store that returns when its context ends. A caller who leaves
// withdraws the call, which spares the budget but says nothing of the store. So
// a peek takes its place, or a hang would never show behind short deadlines.
func (op operation[A, R]) inline(ctx context.Context, g *guard, arg A) (r R, err error) {
	left, err := g.judge(ctx, op.name, time.Time{}, func() (err error) {
		var timed context.Context
		if ctx.Done() == nil {
			timed = g.deadlines.next().with(ctx)
		} else {
			var cancel context.CancelFunc
			timed, cancel = context.WithTimeout(ctx, g.deadlines.timeout)
			defer cancel()
		}
		r, err = op.send(timed, arg)
		return g.deadlines.explain(timed, err)
	})
	if left {
		go g.ping(op.subject(arg))
	}
	return r, err
}

// aside calls a store on another goroutine, since it may ignore its context. The
// call goes on if its caller leaves, and the breaker hears how it ended.
func (op operation[A, R]) aside(ctx context.Context, g *guard, arg A) (r R, err error) {
	var await func(context.Context) (R, error)
	arrived := time.Now()
	left, err := g.judge(ctx, op.name, time.Time{}, func() (err error) {
		await = op.start(ctx, g, g.deadlines.at(arrived), arg)
		r, err = await(ctx)
		return err
	})
	if left {
		go followUp(g, op.name, arrived, await)
	}
	return r, err
}

func (op operation[A, R]) start(caller context.Context, g *guard, d *deadline, arg A) func(context.Context) (R, error) {
	p := launch(func() (R, error) { return op.send(d.with(caller), arg) })
	return func(ctx context.Context) (R, error) {
		r, err := p.await(ctx, d.giveUp)
		if timedOut(d.ctx, err) {
			// The store's context ended early, for its last word. The timeout has not.
			select {
			case <-d.giveUp:
			case <-ctx.Done():
			}
		}
		return r, g.deadlines.explain(d.ctx, err)
	}
}

func followUp[R any](g *guard, op string, start time.Time, await func(context.Context) (R, error)) {
	defer dropPanic()
	_, _ = g.judge(context.Background(), op, start, func() error {
		_, err := await(context.Background())
		return err
	})
}

// dropPanic is for a call whose caller has left. The breaker has counted the
// panic, and nobody is there to recover from it.
func dropPanic() { _ = recover() }

// A pending is the result of a function that runs on a goroutine of its own.
type pending[R any] struct {
	done     chan struct{}
	result   R
	err      error
	panicked any
}

var errExited = errors.New("the backend ended its goroutine")

func launch[R any](f func() (R, error)) *pending[R] {
	p := &pending[R]{done: make(chan struct{}), err: errExited}
	go func() {
		defer close(p.done)
		defer func() { p.panicked = recover() }()
		p.result, p.err = f()
	}()
	return p
}

// await returns the result or raises the panic, unless ctx or giveUp ends first.
func (p *pending[R]) await(ctx context.Context, giveUp <-chan struct{}) (none R, err error) {
	select {
	case <-p.done:
	case <-ctx.Done():
		err = ctx.Err()
	case <-giveUp:
		err = context.DeadlineExceeded
	}
	select {
	case <-p.done: // an answer that is there already has been paid for
	default:
		return none, err
	}
	if p.panicked != nil {
		panic(p.panicked)
	}
	return p.result, p.err
}
