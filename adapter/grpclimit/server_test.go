package grpclimit_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapter/grpclimit"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
)

const secret = "s3cret-key"

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

type (
	request = grpc_health_v1.HealthCheckRequest
	reply   = grpc_health_v1.HealthCheckResponse
	client  = grpc_health_v1.HealthClient
)

// A service is gRPC's health service, with one function behind its unary and its streaming method.
type service struct {
	grpc_health_v1.UnimplementedHealthServer
	handle func(context.Context) error
}

func (s service) Check(ctx context.Context, _ *request) (*reply, error) {
	return &reply{}, s.handle(ctx)
}

func (s service) Watch(_ *request, stream grpc_health_v1.Health_WatchServer) error {
	if err := s.handle(stream.Context()); err != nil {
		return err
	}
	return stream.Send(&reply{})
}

func succeed(context.Context) error { return nil }

// connect starts a server on loopback, and returns a client of it.
func connect(handle func(context.Context) error, server []grpc.ServerOption, dial ...grpc.DialOption) (_ client, stop func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s := grpc.NewServer(server...)
	grpc_health_v1.RegisterHealthServer(s, service{handle: handle})
	go func() { _ = s.Serve(listener) }()
	dial = append(dial, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	conn := must(grpc.NewClient("passthrough:///"+listener.Addr().String(), dial...))
	return grpc_health_v1.NewHealthClient(conn), func() {
		conn.Close()
		s.Stop()
	}
}

func serve(t *testing.T, handle func(context.Context) error, server []grpc.ServerOption, dial ...grpc.DialOption) client {
	c, stop := connect(handle, server, dial...)
	t.Cleanup(stop)
	return c
}

// An answer is what a client learns of its budget from one call.
type answer struct {
	Code      codes.Code
	RetryInfo []time.Duration
	Pushback  []string
}

func answerOf(err error, trailer metadata.MD) answer {
	a := answer{Code: status.Code(err), Pushback: trailer.Get("grpc-retry-pushback-ms")}
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			a.RetryInfo = append(a.RetryInfo, info.GetRetryDelay().AsDuration())
		}
	}
	return a
}

func refused(after time.Duration, pushback string) answer {
	return answer{codes.ResourceExhausted, []time.Duration{after}, []string{pushback}}
}

type caller func(context.Context, client) (answer, error)

func unary(ctx context.Context, c client) (answer, error) {
	var trailer metadata.MD
	_, err := c.Check(ctx, &request{Service: "orders"}, grpc.Trailer(&trailer))
	return answerOf(err, trailer), err
}

func stream(ctx context.Context, c client) (answer, error) {
	s, err := c.Watch(ctx, &request{})
	if err != nil {
		return answerOf(err, nil), err
	}
	if _, err = s.Recv(); err != nil {
		return answerOf(err, s.Trailer()), err
	}
	return answer{}, nil
}

func bothKinds(t *testing.T, test func(*testing.T, caller)) {
	t.Run("unary", func(t *testing.T) { test(t, unary) })
	t.Run("stream", func(t *testing.T) { test(t, stream) })
}

// expect makes a call, checks its answer and returns its error.
func (call caller) expect(t *testing.T, c client, want answer) error {
	t.Helper()
	got, err := call(t.Context(), c)
	equal(t, want, got)
	return err
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// answering returns a Guard whose limiter always answers so.
func answering(d limit.Decision, err error, opts ...grpclimit.Option) *grpclimit.Guard {
	m := keyed.New(func(string) limit.Limiter {
		return limit.FromFunc(func(context.Context, int) (limit.Decision, error) { return d, err })
	})
	return grpclimit.Keyed(m, func(grpclimit.Call) string { return secret }, opts...)
}

type rule = policy.Rule[grpclimit.Call]

func quota(text string) policy.Quota { return policy.Quota{Limit: limit.MustParse(text)} }

// frozen returns a policy whose clock stands still.
func frozen(rules ...rule) *policy.Policy[grpclimit.Call] {
	return must(policy.New(policy.Config[grpclimit.Call]{Rules: rules, Clock: clock.NewVirtual(start)}))
}
