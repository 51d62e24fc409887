package redis_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/redis"
	"github.com/weir/weir/limit"
)

// This needs a server, so its output is not checked.
func Example() {
	conn := goredis.NewClient(&goredis.Options{Addr: "127.0.0.1:6379"})
	store, err := redis.New(conn)
	if err != nil {
		log.Fatal(err)
	}
	client, err := backend.NewClient(store)
	if err != nil {
		log.Fatal(err)
	}
	d, err := client.Take(context.Background(), "user:42", limit.MustParse("100/min"), 1)
	fmt.Println(d.Allowed, d.Remaining, err)
	conn.Close()
}

// A program can start while its server is away. Until it is back, each process
// keeps the limit by itself.
func Example_outage() {
	conn := goredis.NewClient(&goredis.Options{Dialer: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("the network is down")
	}})
	store, err := redis.New(conn)
	if err != nil {
		log.Fatal(err)
	}
	client, err := backend.NewClient(store)
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		d, err := client.Take(context.Background(), "user:42", limit.MustParse("1/hour burst 1"), 1)
		fmt.Println("allowed:", d.Allowed, "degraded:", d.Degraded, "error:", err)
	}
	conn.Close()
	// Output:
	// allowed: true degraded: true error: <nil>
	// allowed: false degraded: true error: <nil>
}
