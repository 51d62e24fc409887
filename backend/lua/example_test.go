package lua_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/lua"
	"github.com/weir/weir/limit"
)

// A driver is any client that can send a command once, without retrying it.
type driver interface {
	Send(ctx context.Context, command, script string, keys, args []string) (string, error)
}

type runner struct{ driver }

func (r runner) Run(ctx context.Context, s lua.Script, keys, args []string) (string, error) {
	reply, err := r.Send(ctx, "EVALSHA", s.SHA1, keys, args)
	if err != nil && strings.HasPrefix(err.Error(), "NOSCRIPT") {
		return r.Send(ctx, "EVAL", s.Source, keys, args)
	}
	return reply, err
}

// loading is a server that has just restarted.
type loading struct{}

func (loading) Send(_ context.Context, command, _ string, keys, _ []string) (string, error) {
	fmt.Println(command, keys)
	if command == "EVALSHA" {
		return "", errors.New("NOSCRIPT No matching script")
	}
	return "", errors.New("LOADING the dataset")
}

// One method puts a driver under every strategy and ability, and a Client answers
// while its store cannot.
func Example() {
	store, err := lua.New(runner{loading{}}, lua.WithPrefix("shop:"))
	if err != nil {
		log.Fatal(err)
	}
	client, err := backend.NewClient(store, backend.WithoutTimeout()) // this store is in the process
	if err != nil {
		log.Fatal(err)
	}
	d, err := client.Take(context.Background(), "user:42", limit.MustParse("100/min"), 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("allowed:", d.Allowed, "degraded:", d.Degraded)
	// Output:
	// EVALSHA [shop:{user:42}:f]
	// EVAL [shop:{user:42}:f]
	// allowed: true degraded: true
}
