package xrate_test

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/adapter/xrate"
)

func ExampleNew() {
	existing := rate.NewLimiter(rate.Every(time.Hour), 5)
	existing.Allow()

	d, err := xrate.New(existing).Take(context.Background(), 3)
	fmt.Println(d.Allowed, d.Remaining, d.Limit, err)
	// Output: true 1 1/hour burst 5 <nil>
}

func ExampleLimit() {
	fmt.Println(xrate.Limit(100.0/60, 20))
	fmt.Println(xrate.Limit(rate.Every(7*time.Second), 1))
	// Output:
	// 100/min burst 20 <nil>
	// 1/7s burst 1 <nil>
}
