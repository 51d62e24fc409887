package tokenbucket_test

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
)

func Example() {
	b := tokenbucket.New(limit.MustParse("10/hour burst 2"))
	fmt.Println(b.Allow(), b.Allow(), b.Allow())
	// Output: true true false
}

func Example_take() {
	c := clock.NewVirtual(time.Now())
	b := tokenbucket.New(limit.MustParse("10/s"), limit.WithClock(c))
	for range 2 {
		d, _ := b.Take(context.Background(), 7)
		fmt.Println(d.Allowed, d.Remaining, d.RetryAfter)
	}
	// Output:
	// true 3 0s
	// false 3 400ms
}
