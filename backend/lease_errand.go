package backend

import (
	"context"
	"fmt"
	"time"
)

// An errand is a call that may have to wait for the store more than once. It
// holds all its steps to the one timeout, and arms a timer only for a second step.
type errand struct {
	caller  context.Context
	ctx     context.Context // for the next step
	cancel  context.CancelFunc
	arrived time.Time
	timeout time.Duration // 0: none
}

func (ls *leases) newErrand(ctx context.Context) errand {
	e := errand{caller: ctx, ctx: ctx}
	if g := ls.store.guard; !g.direct {
		e.arrived, e.timeout = time.Now(), g.deadlines.timeout
	}
	return e
}

// bounded returns a context that ends with the timeout, and gives it to later steps too.
func (e *errand) bounded() context.Context {
	if e.cancel == nil && e.timeout > 0 {
		e.ctx, e.cancel = context.WithDeadline(e.caller, e.arrived.Add(e.timeout))
	}
	return e.ctx
}

func (e *errand) end() {
	if e.cancel != nil {
		e.cancel()
	}
}

// explain turns the error of running out of time into a call for the fallback.
func (e *errand) explain(err error) error {
	if !concernsCaller(err) && ended(e.ctx) != nil && ended(e.caller) == nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}
