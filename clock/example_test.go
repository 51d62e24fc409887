package clock_test

import (
	"fmt"
	"time"

	"github.com/weir/weir/clock"
)

func ExampleVirtual() {
	c := clock.NewVirtual(time.Date(2025, time.March, 1, 9, 0, 0, 0, time.UTC))
	c.AfterFunc(20*time.Minute, func() { fmt.Println("timer at", c.Now().Format(time.Kitchen)) })
	c.Advance(time.Hour)
	fmt.Println("clock at", c.Now().Format(time.Kitchen))
	// Output:
	// timer at 9:20AM
	// clock at 10:00AM
}
