package leakybucket_test

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/leakybucket"
	"github.com/weir/weir/limit"
)

func Example() {
	b := leakybucket.New(100*time.Millisecond, 1, limit.WithClock(clock.NewVirtual(time.Now())))
	for range 3 {
		r, _ := b.Reserve(context.Background(), 1)
		fmt.Println(r.Delay())
	}
	// Output:
	// 0s
	// 100ms
	// 200ms
}
