// Customlimiter builds a new algorithm out of one function. Its budget comes
// back all at once, but only after a whole period with nothing admitted, which
// suits password guesses or alerts: a steady trickle never earns more.
package main

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
)

// newCooldown returns a limiter that admits l's count, and then no more until
// l's period has passed since the last admission. It ignores a burst.
func newCooldown(l limit.Limit, c clock.Clock) limit.Limiter {
	var (
		mu    sync.Mutex
		used  int
		until time.Time // when used goes back to 0
	)
	take := func(_ context.Context, cost int) (limit.Decision, error) {
		mu.Lock()
		defer mu.Unlock()
		now := c.Now()
		if !now.Before(until) {
			used, until = 0, now
		}
		d := limit.Decision{At: now, Limit: l}
		switch need := max(cost, 1); { // cost 0 asks about a cost of 1
		case need > l.Count():
			d.RetryAfter = limit.Never
		case need > l.Count()-used:
			d.RetryAfter = until.Sub(now)
		default:
			d.Allowed = true
			used += cost
			// A clock that has gone back must not bring the end nearer.
			if end := now.Add(l.Period()); cost > 0 && end.After(until) {
				until = end
			}
		}
		d.Used, d.Remaining, d.ResetAfter = used, l.Count()-used, until.Sub(now)
		return d, nil
	}
	return limit.FromFunc(take, limit.WithClock(c))
}

func main() {
	start := time.Date(2030, time.January, 1, 9, 0, 0, 0, time.UTC)
	c := clock.NewVirtual(start)
	guesses := newCooldown(limit.Per(3, time.Minute), c)

	for range 6 {
		d, err := guesses.Take(context.Background(), 1)
		if err != nil {
			log.Fatal(err)
		}
		if d.Allowed {
			fmt.Printf("%s allowed, %d left\n", d.At.Format(time.TimeOnly), d.Remaining)
		} else {
			fmt.Printf("%s refused, retry in %v\n", d.At.Format(time.TimeOnly), d.RetryAfter)
		}
		c.Advance(25 * time.Second)
	}
}
