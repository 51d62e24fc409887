package main

import (
	"testing"

	"github.com/weir/weir/limit/limittest"
)

func TestCooldownKeepsThePromises(t *testing.T) {
	limittest.Run(t, newCooldown)
}

func Example() {
	main()
	// Output:
	// 09:00:00 allowed, 2 left
	// 09:00:25 allowed, 1 left
	// 09:00:50 allowed, 0 left
	// 09:01:15 refused, retry in 35s
	// 09:01:40 refused, retry in 10s
	// 09:02:05 allowed, 2 left
}
