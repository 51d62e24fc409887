package breaker_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/weir/weir/breaker"
	"github.com/weir/weir/clock"
)

func Example() {
	ctx := context.Background()
	query := func(context.Context) error { return errors.New("connection refused") }

	b := breaker.New()
	for range 6 {
		err := b.Do(ctx, query)
		if errors.Is(err, breaker.ErrOpen) {
			fmt.Println("not asked")
			continue
		}
		fmt.Println(err)
	}
	// Output:
	// connection refused
	// connection refused
	// connection refused
	// connection refused
	// connection refused
	// not asked
}

func ExampleOnChange() {
	ctx := context.Background()
	now := clock.NewVirtual(time.Unix(0, 0))

	b := breaker.New(
		breaker.WithThreshold(1),
		breaker.WithCooldown(10*time.Second),
		breaker.WithIgnore(func(err error) bool { return errors.Is(err, fs.ErrNotExist) }),
		breaker.WithClock(now),
		breaker.OnChange(func(from, to breaker.State) { fmt.Println(from, "to", to) }),
	)

	_ = b.Do(ctx, func(context.Context) error { return errors.New("connection refused") })
	now.Advance(10 * time.Second)
	_ = b.Do(ctx, func(context.Context) error { return nil })
	// Output:
	// closed to open
	// open to half-open
	// half-open to closed
}
