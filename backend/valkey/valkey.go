// Package valkey keeps budgets in Valkey or Redis, through the valkey-go driver.
//
//	store, err := valkey.New(conn) // a valkey-go client, on default options
//	if err != nil {
//		return err
//	}
//	client, err := backend.NewClient(store)
//
// It works standalone, in a cluster and behind Sentinel. For a program that
// uses go-redis, see package redis: the two write the same keys, so a mixed
// fleet shares one budget.
package valkey

import (
	"context"
	"errors"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/backend/lua"
)

// A Backend has the methods of [lua.Backend]: all five strategies and every
// ability, on the server's clock.
type Backend struct{ *scripted }

type scripted = lua.Backend

// An Option configures a [Backend].
type Option = lua.Option

// WithPrefix sets what every key starts with. The default is "weir:". A prefix
// with a brace is an error.
func WithPrefix(prefix string) Option { return lua.WithPrefix(prefix) }

// Sharded says that the client's one address hides a cluster, as a proxy's does.
// See [lua.Sharded].
func Sharded() Option { return lua.Sharded() }

// New returns a Backend on client, which stays the caller's to close. It does
// not contact the server.
//
// Leave the client's ConnLifetime unset. When it runs out, valkey-go sends
// unanswered commands again, even writes, so a lost reply could charge twice.
func New(client valkey.Client, opts ...Option) (*Backend, error) {
	if client == nil {
		return nil, errors.New("valkey: the client is nil")
	}
	if mode := client.Mode(); mode != valkey.ClientModeStandalone && mode != valkey.ClientModeSentinel {
		opts = append([]Option{Sharded()}, opts...)
	}
	b, err := lua.New(runner{client}, opts...)
	if err != nil {
		return nil, err
	}
	return &Backend{b}, nil
}

type runner struct{ client valkey.Client }

// Run relies on valkey-go to retry only commands that are read-only or marked
// retryable. It follows MOVED and ASK, which say that the script did not run.
func (r runner) Run(ctx context.Context, script lua.Script, keys, args []string) (string, error) {
	// When a context ends, the driver may close the connection or give up a dial,
	// and so fail the application's commands too. Callers do not wait for the
	// driver, so its own timeout can bound the call.
	ctx = context.WithoutCancel(ctx)
	c, n := r.client, int64(len(keys))
	result := c.Do(ctx, c.B().Evalsha().Sha1(script.SHA1).Numkeys(n).Key(keys...).Arg(args...).Build())
	if err, ok := valkey.IsValkeyErr(result.Error()); ok && err.IsNoScript() {
		result = c.Do(ctx, c.B().Eval().Script(script.Source).Numkeys(n).Key(keys...).Arg(args...).Build())
	}
	return result.ToString()
}
