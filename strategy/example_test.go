package strategy_test

import (
	"fmt"

	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

func Example() {
	s, err := strategy.Parse("Sliding Log")
	if err != nil {
		fmt.Println(err)
		return
	}
	limiter, err := strategy.New(s, limit.MustParse("2/hour"))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(s, limiter.Allow(), limiter.Allow(), limiter.Allow())
	// Output: sliding_log true true false
}

func ExampleStrategy_For() {
	var unset strategy.Strategy
	fmt.Println(unset.For(limit.MustParse("100/min")))
	fmt.Println(unset.For(limit.MustParse("100/min burst 20")))
	// Output:
	// fixed_window
	// token_bucket
}
