package window_test

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/window"
)

func Example() {
	c := clock.NewVirtual(time.Date(2026, time.February, 27, 0, 0, 0, 0, time.UTC))
	quota := window.NewFixed(limit.MustParse("5000/month"), limit.WithClock(c))
	d, _ := quota.Take(context.Background(), 1200)
	fmt.Println(d.Remaining, "left for", d.ResetAfter)
	// Output: 3800 left for 48h0m0s
}
