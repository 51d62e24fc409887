// Backend runs three instances of a service on one budget, through an outage of
// their store and its recovery. The store is a Memory, so nothing need be installed.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
)

const instances = 3

var perUser = limit.MustParse("30/min")

// A store stands for a server that can go down.
type store struct {
	memory *backend.Memory
	down   atomic.Bool
}

func (s *store) Take(ctx context.Context, key string, l limit.Limit, cost int) (limit.Decision, error) {
	if s.down.Load() {
		return limit.Decision{}, errors.New("connection refused")
	}
	return s.memory.Take(ctx, key, l, cost)
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	now := clock.NewVirtual(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
	shared := &store{memory: backend.NewMemory(backend.WithClock(now))}

	var fleet []*backend.Client
	for i := 1; i <= instances; i++ {
		client, err := backend.NewClient(shared,
			backend.WithClock(now),
			backend.WithoutTimeout(), // only because this store is in the process
			backend.WithFallback(backend.Share(instances)),
			backend.OnDegraded(func(degraded bool, cause error) {
				if degraded {
					fmt.Printf("  instance %d is degraded: %v\n", i, cause)
				} else {
					fmt.Printf("  instance %d has recovered\n", i)
				}
			}),
		)
		if err != nil {
			return err
		}
		fleet = append(fleet, client)
	}

	for _, minute := range []struct {
		story string
		down  bool
	}{{"The store is up.", false}, {"The store is down.", true}, {"The store is back.", false}} {
		fmt.Println(minute.story)
		shared.down.Store(minute.down)
		if err := serve(ctx, fleet, 90); err != nil {
			return err
		}
		now.Advance(time.Minute)
	}
	return nil
}

// serve spreads one user's requests over the fleet.
func serve(ctx context.Context, fleet []*backend.Client, requests int) error {
	admitted, degraded := 0, 0
	for i := range requests {
		d, err := fleet[i%len(fleet)].Take(ctx, "user:42", perUser, 1)
		if err != nil {
			return err
		}
		if d.Allowed {
			admitted++
		}
		if d.Degraded {
			degraded++
		}
	}
	fmt.Printf("  %d of %d admitted under %v; %d decided by a fallback\n", admitted, requests, perUser, degraded)
	return nil
}
