package backend_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
)

// A parentContext never ends, and counts the contexts that hang on it.
type parentContext struct {
	context.Context
	done     chan struct{}
	children atomic.Int32
}

func (p *parentContext) Done() <-chan struct{} { return p.done }

func (p *parentContext) AfterFunc(func()) (stop func() bool) {
	p.children.Add(1)
	return func() bool { p.children.Add(-1); return true }
}

func TestACallLeavesNothingHangingOnItsContext(t *testing.T) {
	for name, call := range map[string]func(context.Context, *backend.Client) error{
		"a cost above the lease": func(ctx context.Context, c *backend.Client) error {
			_, err := c.Take(ctx, hot.Key, hotLimit, 5000)
			return err
		},
		"a block": func(ctx context.Context, c *backend.Client) error { return c.Block(ctx, hot, time.Second) },
	} {
		onBothPaths(t, func(t *testing.T, s *faultyStore, b backend.Backend) {
			ctx := &parentContext{Context: context.Background(), done: make(chan struct{})}
			noError(t, call(ctx, leasing(t, s, b)))
			wantEqual(t, "contexts left by "+name, ctx.children.Load(), 0)
		})
	}
}

func TestAStoreNeverHearsWhyItsCallerLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, cause := newFaultyStore(), make(chan error, 1)
		caller, leave := context.WithCancelCause(t.Context())
		s.set(func(ctx context.Context) error {
			leave(errors.New("left"))
			err := hang(ctx)
			cause <- context.Cause(ctx)
			return err
		})
		_, err := newClient(t, s).Take(caller, "k", limit.Every(time.Second), 1)
		wantError(t, err, context.Canceled)
		wantError(t, <-cause, context.DeadlineExceeded)
		time.Sleep(time.Minute)
	})
}
