package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/weir/weir/internal/testkit/testserver"
)

// envoyRows call each service for Envoy over gRPC. Each is a process of its own, on one Valkey.
func (r run) envoyRows(servers *servers) []row {
	srv := site{servers: servers}
	one, many := r.keys(1), r.keys(100_000)
	calls := func(work string, callers int, k *keySet, f envoyFile) row {
		return row{
			work: "Envoy's protocol, " + work, unit: "µs", gauge: r.warm(r.speed(callers, 1, time.Microsecond)),
			weir:  []contender{k.onStore("", srv.envoyService(true, f))},
			peers: []contender{k.onStore("envoyproxy/ratelimit", srv.envoyService(false, f))},
		}
	}
	sizes := func(what, value string) row {
		small, large := envoyFile{10, value}, envoyFile{10_000, value}
		w := calls("64 callers, a file of 10,000 "+what, crowd, one, large)
		w.weir = append(w.weir, one.onStore("with 10", srv.envoyService(true, small)))
		return w
	}
	return []row{
		calls("1 caller", 1, one, envoyFile{1, "t%d"}),
		calls("64 callers, one key", crowd, one, envoyFile{1, "t%d"}),
		calls("64 callers, 100,000 keys", crowd, many, envoyFile{1, "t%d"}),
		sizes("descriptors", "t%d"),
		sizes("wildcards", "t%d-*"),
	}
}

// An envoyFile has a limit for each user of each tenant. value is the format of a tenant's name.
type envoyFile struct {
	tenants int
	value   string
}

func (f envoyFile) String() string {
	var text strings.Builder
	text.WriteString("domain: bench\ndescriptors:\n")
	for i := range f.tenants {
		fmt.Fprintf(&text, "- {key: tenant, value: "+f.value+", descriptors: [{key: user, rate_limit: {unit: hour, requests_per_unit: %d}}]}\n", i, plenty)
	}
	return text.String()
}

// envoyService starts "weir serve", or else the peer. Its calls are for the file's last tenant.
func (srv site) envoyService(weir bool, f envoyFile) func(*stage) storeCall {
	return func(s *stage) storeCall {
		addr, ok := srv.valkeyAddr(s)
		if !ok {
			return nil
		}
		setup := testserver.RateLimitSetup{Redis: addr, Files: map[string]string{"bench.yaml": f.String()}}
		if weir {
			setup.Command = buildWeir(s)
		}
		if s.err != nil {
			return nil
		}
		server, err := testserver.NewRateLimit(setup)
		if !s.ok(err) {
			return nil
		}
		s.onClose(func() { _ = server.Close() })
		// Envoy has fixed windows too, and so sends no pings to measure the connection.
		conn, err := grpc.NewClient(server.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithStaticStreamWindowSize(1<<20), grpc.WithStaticConnWindowSize(1<<20))
		if !s.ok(err) {
			return nil
		}
		s.onClose(func() { _ = conn.Close() })
		client, tenant := rls.NewRateLimitServiceClient(conn), strings.ReplaceAll(fmt.Sprintf(f.value, f.tenants-1), "*", "eu")
		return func(ctx context.Context, key string) bool {
			resp, err := client.ShouldRateLimit(ctx, &rls.RateLimitRequest{Domain: "bench", Descriptors: []*common.RateLimitDescriptor{
				{Entries: []*common.RateLimitDescriptor_Entry{{Key: "tenant", Value: tenant}, {Key: "user", Value: key}}},
			}})
			return err == nil && resp.OverallCode == rls.RateLimitResponse_OK && resp.Statuses[0].CurrentLimit != nil
		}
	}
}

func buildWeir(s *stage) (command []string) {
	dir, err := os.MkdirTemp("", "weir")
	if s.ok(err) {
		s.onClose(func() { _ = os.RemoveAll(dir) })
		command, err = testserver.BuildWeir(dir)
		s.ok(err)
	}
	return command
}
