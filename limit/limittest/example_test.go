package limittest_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/limit/limittest"
	"github.com/weir/weir/tokenbucket"
)

// Run checks the promises, and not the formula. A few calls on a virtual clock
// do that.
func Example_formula() {
	c := clock.NewVirtual(time.Now())
	bucket := tokenbucket.New(limit.Per(1, time.Hour), limit.WithClock(c))
	fmt.Println(bucket.Allow(), bucket.Allow())

	done := make(chan error)
	go func() { done <- bucket.Wait(context.Background()) }()
	_ = c.BlockUntil(context.Background(), 1) // until the waiter has set its timer
	c.Advance(time.Hour)
	fmt.Println(<-done)
	// Output:
	// true false
	// <nil>
}

// newRounded is a bucket whose RetryAfter is whole seconds, as in an HTTP header.
func newRounded(l limit.Limit, c clock.Clock) limit.Limiter {
	bucket := tokenbucket.New(l, limit.WithClock(c))
	return limit.FromFunc(func(ctx context.Context, cost int) (limit.Decision, error) {
		d, err := bucket.Take(ctx, cost)
		if d.RetryAfter != limit.Never {
			d.RetryAfter = (d.RetryAfter + time.Second - 1).Truncate(time.Second)
		}
		return d, err
	}, limit.WithClock(c))
}

func TestRoundedRetryAfter(t *testing.T) {
	limittest.Run(t, newRounded, limittest.Waive(limittest.RetryAfter))
}
