package backend_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
)

func ExampleClient() {
	ctx := context.Background()
	store := backend.NewMemory() // or valkey.New, redis.New, postgres.New, dynamodb.New
	client, err := backend.NewClient(store)
	if err != nil {
		log.Fatal(err)
	}
	d, err := client.Take(ctx, "user:42", limit.MustParse("100/min"), 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.Allowed, d.Remaining, d.Degraded)
	// Output: true 99 false
}

func ExampleClient_Limiter() {
	client, err := backend.NewClient(backend.NewMemory())
	if err != nil {
		log.Fatal(err)
	}
	partner := client.Limiter("partner-api", limit.MustParse("10/s"))
	fmt.Println(partner.Wait(context.Background()))

	// The partner said 429, so every process backs off.
	fmt.Println(partner.Block(context.Background(), time.Minute))
	fmt.Println(partner.Allow())
	// Output:
	// <nil>
	// <nil>
	// false
}

type unreachable struct{}

func (unreachable) Take(context.Context, string, limit.Limit, int) (limit.Decision, error) {
	return limit.Decision{}, errors.New("connection refused")
}

func ExampleWithFallback() {
	store := unreachable{}
	client, err := backend.NewClient(store,
		backend.WithFallback(backend.Share(4)),
		backend.OnDegraded(func(degraded bool, cause error) {
			fmt.Println("degraded:", degraded, cause)
		}),
	)
	if err != nil {
		log.Fatal(err)
	}
	passed := 0
	for range 100 {
		if client.Limiter("user:42", limit.MustParse("100/day burst 100")).Allow() {
			passed++
		}
	}
	fmt.Println(passed, "passed")
	// Output:
	// degraded: true connection refused
	// 25 passed
}

func ExampleWithLeases() {
	store := backend.NewMemory()
	client, err := backend.NewClient(store, backend.WithLeases(100*time.Millisecond))
	if err != nil {
		log.Fatal(err)
	}
	api, passed := client.Limiter("api", limit.MustParse("1/day burst 10k")), 0
	for range 5000 {
		if api.Allow() { // seldom a call of the store
			passed++
		}
	}
	fmt.Println(passed, "passed")
	// Output: 5000 passed
}
