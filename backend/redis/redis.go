// Package redis keeps budgets in Redis or Valkey, through the go-redis driver.
//
//	store, err := redis.New(conn) // a go-redis client, on default options
//	if err != nil {
//		return err
//	}
//	client, err := backend.NewClient(store)
//
// It works standalone, in a cluster, on a Ring and behind Sentinel. For a
// program that uses valkey-go, see package valkey: the two write the same keys,
// so a mixed fleet shares one budget.
package redis

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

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
// not contact the server. Whatever the client's options, a call ends with its
// context, and is not sent again after a lost reply.
//
// A [redis.Client], which is also what Sentinel gives, is taken for one server.
// Any other type is taken for [Sharded], which is safe on every store.
func New(client redis.UniversalClient, opts ...Option) (*Backend, error) {
	one, whole := client.(*redis.Client)
	if client == nil || whole && one == nil {
		return nil, errors.New("redis: the client is nil")
	}
	if !whole {
		opts = append([]Option{Sharded()}, opts...)
	}
	b, err := lua.New(runner{client}, opts...)
	if err != nil {
		return nil, err
	}
	return &Backend{b}, nil
}

type runner struct{ client redis.UniversalClient }

func (r runner) Run(ctx context.Context, script lua.Script, keys, args []string) (string, error) {
	reply, err := r.send(ctx, "evalsha", script.SHA1, keys, args)
	if err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
		reply, err = r.send(ctx, "eval", script.Source, keys, args)
	}
	if err != nil {
		r.lookForNewPrimary(ctx)
	}
	return reply, err
}

// lookForNewPrimary has a cluster's client read the slots again, in the background.
// By itself it does that only on the way to a retry, or else once a minute.
func (r runner) lookForNewPrimary(ctx context.Context) {
	if cluster, ok := r.client.(interface{ ReloadState(context.Context) }); ok {
		cluster.ReloadState(ctx)
	}
}

func (r runner) send(ctx context.Context, verb, script string, keys, args []string) (string, error) {
	const firstKey = 3
	words := append(make([]any, 0, firstKey+len(keys)+len(args)), verb, script, len(keys))
	for _, key := range keys {
		words = append(words, key)
	}
	for _, arg := range args {
		words = append(words, arg)
	}
	cmd := once{redis.NewStringCmd(ctx, words...)}
	cmd.SetFirstKeyPos(firstKey)
	if err := r.client.Process(ctx, cmd); err != nil {
		return "", err
	}
	return cmd.Result()
}

// once is a command that go-redis does not send again after a network error, as
// it would by default. It still follows MOVED and ASK, which say that the
// script did not run.
type once struct{ *redis.StringCmd }

func (once) NoRetry() bool { return true }
