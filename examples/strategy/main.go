// Strategy builds limiters from configuration, and puts the same traffic to each.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

const config = `[
	{"limit": "12/min", "strategy": "token_bucket"},
	{"limit": "12/min", "strategy": "leaky_bucket"},
	{"limit": "12/min", "strategy": "fixed_window"},
	{"limit": "12/min", "strategy": "sliding_window"},
	{"limit": "12/min", "strategy": "sliding_log"},
	{"limit": "12/min burst 4"}
]`

type setting struct {
	Limit    limit.Limit       `json:"limit"`
	Strategy strategy.Strategy `json:"strategy,omitzero"`
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var settings []setting
	if err := json.Unmarshal([]byte(config), &settings); err != nil {
		return err
	}
	fmt.Println("admitted of 20 calls at each of 0:45, 1:00, 1:30 and 1:45")
	for _, s := range settings {
		c := clock.NewVirtual(time.Unix(0, 0))
		limiter, err := strategy.New(s.Strategy, s.Limit, limit.WithClock(c))
		if err != nil {
			return err
		}
		fmt.Printf("%-15v %-15v %2d\n", s.Strategy.For(s.Limit), s.Limit, traffic(c, limiter))
	}
	return nil
}

// traffic sends four bursts, and returns how much of each was admitted.
func traffic(c *clock.Virtual, limiter limit.Limiter) (admitted [4]int) {
	for i, second := range [4]int64{45, 60, 90, 105} {
		c.Set(time.Unix(second, 0))
		for range 20 {
			if limiter.Allow() {
				admitted[i]++
			}
		}
	}
	return admitted
}
