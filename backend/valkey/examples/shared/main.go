// Shared spends from a limit that lives in a Valkey or Redis server. Run several
// at once, and they share it. Stop the server meanwhile, and they go on degraded.
//
//	go run ./examples/shared -addr 127.0.0.1:6379
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/valkey"
	"github.com/weir/weir/limit"
)

type config struct {
	addr           string
	limit          limit.Limit
	calls          int
	pause, timeout time.Duration
}

func main() {
	c := config{limit: limit.MustParse("5/min")}
	flag.StringVar(&c.addr, "addr", "127.0.0.1:6379", "the `address` of a server, or of any node of a cluster")
	flag.Var(&c.limit, "limit", "the shared `limit`")
	flag.IntVar(&c.calls, "calls", 8, "how many calls to make")
	flag.DurationVar(&c.pause, "pause", 250*time.Millisecond, "the time between calls")
	flag.DurationVar(&c.timeout, "timeout", 100*time.Millisecond, "how long a call waits for the server")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, c); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, c config) error {
	conn, err := valkeygo.NewClient(valkeygo.ClientOption{InitAddress: []string{c.addr}})
	if err != nil {
		return fmt.Errorf("connect to %s: %w", c.addr, err)
	}
	defer conn.Close()

	store, err := valkey.New(conn, valkey.WithPrefix("example:"))
	if err != nil {
		return err
	}
	client, err := backend.NewClient(store, backend.WithTimeout(c.timeout))
	if err != nil {
		return err
	}

	for range c.calls {
		d, err := client.Take(ctx, "user:42", c.limit, 1)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, describe(d))
		time.Sleep(c.pause)
	}
	return nil
}

func describe(d limit.Decision) string {
	text := fmt.Sprintf("allowed, %d left", d.Remaining)
	if !d.Allowed {
		text = fmt.Sprintf("refused, retry in %v", d.RetryAfter.Round(time.Millisecond))
	}
	if d.Degraded {
		text += " (degraded: decided in this process)"
	}
	return text
}
