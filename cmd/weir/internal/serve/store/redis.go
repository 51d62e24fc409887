package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir/weir/backend/redis"
	"github.com/weir/weir/cmd/weir/internal/envoyenv"
)

// The driver is go-redis, because it can start while a cluster or the sentinels are down.

// setDefaults replaces two of the driver's defaults, unless the URL has set them.
func setDefaults(dialAttempts, protocol *int) {
	// Its five attempts together outlast a call's timeout. The log would then tell of that
	// timeout, and not of why the server cannot be reached.
	*dialAttempts = cmp.Or(*dialAttempts, 1)
	// Under version 3 it looks for pushed messages before each reply, and weir needs none.
	*protocol = cmp.Or(*protocol, 2)
}

func openRedis(u storeURL) (*Store, error) {
	u.Scheme = strings.Replace(u.Scheme, "valkey", "redis", 1)
	var opts []redis.Option
	if prefix, given := u.take("prefix"); given {
		opts = append(opts, redis.WithPrefix(prefix))
	}
	cluster, err := u.takeBool("cluster", u.query.Has("addr"))
	switch {
	case err != nil:
		return nil, err
	case u.query.Has("master_name"):
		o, err := parseWith(u, goredis.ParseFailoverURL)
		if err != nil {
			return nil, err
		}
		if o.TLSConfig != nil {
			o.TLSConfig.ServerName = "" // each server has a name of its own, and not the first one's
		}
		setDefaults(&o.DialerRetries, &o.Protocol)
		return onRedis(goredis.NewFailoverClient(o), o.SentinelAddrs, opts...)
	case cluster:
		o, err := parseWith(u, goredis.ParseClusterURL)
		if err != nil {
			return nil, err
		}
		if database := strings.Trim(u.Path, "/"); database != "" && database != "0" {
			return nil, errors.New("a cluster has only the database 0: use the parameter prefix instead")
		}
		setDefaults(&o.DialerRetries, &o.Protocol)
		return onRedis(goredis.NewClusterClient(o), o.Addrs, opts...)
	}
	o, err := parseWith(u, goredis.ParseURL)
	if err != nil {
		return nil, err
	}
	setDefaults(&o.DialerRetries, &o.Protocol)
	return onRedis(goredis.NewClient(o), []string{o.Addr}, opts...)
}

// OpenRedis is [Open] for the store that the variables of envoyproxy/ratelimit name.
func OpenRedis(r envoyenv.Redis) (*Store, error) {
	o := &goredis.UniversalOptions{
		Addrs: r.Addrs, MasterName: r.MasterName, DB: r.DB, TLSConfig: r.TLS,
		Username: r.Username, Password: r.Password, SentinelUsername: r.SentinelUsername, SentinelPassword: r.SentinelPassword,
	}
	setDefaults(&o.DialerRetries, &o.Protocol)
	prefix := redis.WithPrefix(r.Prefix)
	switch r.Type {
	case "sentinel":
		return onRedis(goredis.NewFailoverClient(o.Failover()), r.Addrs, prefix)
	case "cluster":
		return onRedis(goredis.NewClusterClient(o.Cluster()), r.Addrs, prefix)
	}
	single := o.Simple()
	single.Network = r.Network
	return onRedis(goredis.NewClient(single), r.Addrs, prefix)
}

func onRedis(client goredis.UniversalClient, addrs []string, opts ...redis.Option) (*Store, error) {
	b, err := redis.New(client, opts...)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return &Store{Backend: b, Kind: "redis", Where: strings.Join(addrs, ","), close: func() { _ = client.Close() }}, nil
}

// LogDriverTo sends what go-redis would print to log, at the level debug. It prints a
// line for each dial that fails, and the service logs an outage only once.
func LogDriverTo(log *slog.Logger) { goredis.SetLogger(driverLog{log}) }

type driverLog struct{ *slog.Logger }

func (l driverLog) Printf(ctx context.Context, format string, args ...any) {
	l.DebugContext(ctx, fmt.Sprintf(format, args...))
}
