package window

import (
	"context"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/local"
	"github.com/weir/weir/limit"
)

// A limiter has the methods of all three windows.
type limiter struct{ core local.Limiter }

func (w *limiter) init(k engine.Kind, l limit.Limit, opts []limit.Option) {
	if err := w.core.Init(k, l, opts); err != nil {
		panic("window: " + err.Error())
	}
}

// Allow counts 1 if it fits now, and reports whether it did.
func (w *limiter) Allow() bool { return w.core.Allow() }

// Take counts cost if it fits now, and else tells when. See [limit.Limiter].
func (w *limiter) Take(ctx context.Context, cost int) (limit.Decision, error) {
	return w.core.Take(ctx, cost)
}

// Wait is WaitN with a cost of 1.
func (w *limiter) Wait(ctx context.Context) error { return w.core.Wait(ctx) }

// WaitN blocks until it has counted cost. See [limit.Limiter].
func (w *limiter) WaitN(ctx context.Context, cost int) error { return w.core.WaitN(ctx, cost) }

// SetLimit changes the limit, and keeps the usage. One on which the constructor
// would panic is an error.
func (w *limiter) SetLimit(l limit.Limit) error { return w.core.SetLimit(l) }

// Block refuses every cost for d from now. See [limit.Blocker].
func (w *limiter) Block(ctx context.Context, d time.Duration) error { return w.core.Block(ctx, d) }

// AtRest reports whether nothing counts any more, with no block and nobody waiting.
func (w *limiter) AtRest() bool { return w.core.AtRest() }
