package valkey

import (
	"context"
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/luatest"
	"github.com/weir/weir/internal/storetest"
	"github.com/weir/weir/internal/testserver"
)

// A watchedClient keeps the deadline of its latest command.
type watchedClient struct {
	valkey.Client
	deadline time.Time
}

func (c *watchedClient) Do(ctx context.Context, cmd valkey.Completed) valkey.ValkeyResult {
	c.deadline, _ = ctx.Deadline()
	return c.Client.Do(context.WithoutCancel(ctx), cmd)
}

// A dueContext has a deadline, but does not end however slowly the test runs.
type dueContext struct {
	context.Context
	due time.Time
}

func (c dueContext) Deadline() (time.Time, bool) { return c.due, true }

// valkey-go closes a connection that others share when a deadline passes.
func TestAShortDeadlineDoesNotReachTheDriver(t *testing.T) {
	client := &watchedClient{Client: dial(t, luatest.Target{Server: testserver.StartRedis(t, testserver.Valkey).Addr()})}
	b, err := New(client)
	testserver.Must(t, err)
	for _, timeout := range []time.Duration{time.Millisecond, time.Hour} {
		start := time.Now()
		_, err := b.Take(dueContext{context.Background(), start.Add(timeout)}, "k", storetest.Lasting(9), 1)
		testserver.Must(t, err)
		if got, want := client.deadline.Sub(start), max(timeout, time.Second); got < want {
			t.Errorf("under a timeout of %v the driver got %v, want %v at least", timeout, got, want)
		}
	}
}
