package grpclimit_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapter/grpclimit"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/tokenbucket"
)

// retryOnce backs off so briefly that only the pushback can get its one retry through.
var retryOnce = grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "retryPolicy": {
	"maxAttempts": 2, "initialBackoff": "0.001s", "maxBackoff": "0.001s", "backoffMultiplier": 1,
	"retryableStatusCodes": ["RESOURCE_EXHAUSTED"]}}]}`)

func TestBuiltInRetryGetsThroughOnItsFirstRetry(t *testing.T) {
	bothKinds(t, func(t *testing.T, call caller) {
		// The clock stands still until the refusal and then follows real time, so
		// that a slow machine cannot refill the bucket beforehand.
		now := clock.NewVirtual(start)
		var refusedAt atomic.Pointer[time.Time]
		var attempts atomic.Int32
		m := keyed.New(func(int) limit.Limiter {
			return tokenbucket.New(limit.Every(300500*time.Microsecond), limit.WithClock(now))
		})
		guard := grpclimit.Keyed(m, func(grpclimit.Call) int {
			attempts.Add(1)
			if at := refusedAt.Load(); at != nil {
				now.Set(start.Add(time.Since(*at)))
			}
			return 0
		}, grpclimit.OnRefused(func(grpclimit.Call, policy.Verdict) error {
			refusedAt.CompareAndSwap(nil, new(time.Now()))
			return nil
		}))
		c := serve(t, succeed, guard.ServerOptions(), retryOnce)
		_ = call.expect(t, c, answer{})
		_ = call.expect(t, c, answer{})
		equal(t, 3, attempts.Load())
	})
}

func TestACostThatCanNeverFitIsNotRetried(t *testing.T) {
	bothKinds(t, func(t *testing.T, call caller) {
		var attempts atomic.Int32
		p := frozen(rule{Quota: quota("10/min"), Cost: func(grpclimit.Call) int { attempts.Add(1); return 11 }})
		c := serve(t, succeed, grpclimit.Policy(p).ServerOptions(), retryOnce)
		_ = call.expect(t, c, answer{Code: codes.ResourceExhausted, Pushback: []string{"-1"}})
		equal(t, 1, attempts.Load())
	})
}

func TestUnaryCallsAndStreamsShareABudgetAndRefusalsReachNoHandler(t *testing.T) {
	var served atomic.Int32
	p := frozen(rule{Name: "burst", Quota: quota("2/s")}, rule{Name: "minute", Quota: quota("2/min")})
	c := serve(t, func(context.Context) error { served.Add(1); return nil }, grpclimit.Policy(p).ServerOptions())
	for _, want := range []answer{{}, refused(time.Minute, "60000")} {
		_ = caller(unary).expect(t, c, want)
		_ = caller(stream).expect(t, c, want)
	}
	equal(t, 2, served.Load())
}

func TestANewConnectionGetsNoNewBudget(t *testing.T) {
	guard := grpclimit.ByIP(limit.MustParse("1/day burst 1"))
	for _, want := range []codes.Code{codes.OK, codes.ResourceExhausted} {
		got, _ := unary(t.Context(), serve(t, succeed, guard.ServerOptions()))
		equal(t, want, got.Code)
	}
}

func TestByIPRunsOnTheGivenClock(t *testing.T) {
	c := clock.NewVirtual(time.Unix(0, 0))
	conn := serve(t, succeed, grpclimit.ByIP(limit.MustParse("1/day"), grpclimit.WithClock(c)).ServerOptions())
	for _, want := range []codes.Code{codes.OK, codes.ResourceExhausted, codes.OK} {
		got, _ := unary(t.Context(), conn)
		equal(t, want, got.Code)
		c.Advance(12 * time.Hour)
	}
}

func TestKeyFunctionsSeeTheCall(t *testing.T) {
	seen := make(chan string, 2)
	p := frozen(rule{Quota: quota("9/s"), Key: func(c grpclimit.Call) string {
		r, _ := c.Request.(*request)
		seen <- fmt.Sprintf("%s %q %q %q %s", c.Method, r.GetService(), c.Metadata("Tenant"), c.Metadata("none"), grpclimit.PeerIP(c))
		return ""
	}})
	c := serve(t, succeed, grpclimit.Policy(p).ServerOptions())
	ctx := metadata.AppendToOutgoingContext(t.Context(), "tenant", "acme", "tenant", "other")
	must(unary(ctx, c))
	must(stream(ctx, c))
	equal(t, `/grpc.health.v1.Health/Check "orders" "acme" "" 127.0.0.1`, <-seen)
	equal(t, `/grpc.health.v1.Health/Watch "" "acme" "" 127.0.0.1`, <-seen)
}

func TestAHandlerSettlesItsVerdictThroughAnInnerGuard(t *testing.T) {
	bothKinds(t, func(t *testing.T, call caller) {
		outer := grpclimit.Policy(frozen(rule{Name: "rows", Quota: quota("10/min")}))
		inner := answering(limit.Decision{Allowed: true}, nil)
		c := serve(t, func(ctx context.Context) error {
			v, ok := grpclimit.VerdictFrom(ctx)
			equal(t, true, ok)
			return v.Settle(ctx, "rows", 10)
		}, append(outer.ServerOptions(), inner.ServerOptions()...))
		_ = call.expect(t, c, answer{})
		_ = call.expect(t, c, refused(time.Minute, "60000"))
	})
}

func TestALimitersErrorIsAStatusWithoutItsText(t *testing.T) {
	bothKinds(t, func(t *testing.T, call caller) {
		for cause, want := range map[error]codes.Code{
			keyed.ErrFull:            codes.Unavailable,
			context.Canceled:         codes.Canceled,
			context.DeadlineExceeded: codes.DeadlineExceeded,

			status.Error(codes.NotFound, secret): codes.Unavailable,
		} {
			guard := answering(limit.Decision{Allowed: true}, fmt.Errorf("key %s: %w", secret, cause))
			err := call.expect(t, serve(t, succeed, guard.ServerOptions()), answer{Code: want})
			if strings.Contains(fmt.Sprint(err), secret) {
				t.Errorf("the status quotes the key: %v", err)
			}
		}
	})
}

func TestOnErrorChoosesTheStatus(t *testing.T) {
	guard := answering(limit.Decision{}, keyed.ErrFull, grpclimit.OnError(func(_ grpclimit.Call, err error) error {
		equal(t, true, errors.Is(err, keyed.ErrFull))
		return status.Error(codes.Aborted, "full")
	}))
	_ = caller(unary).expect(t, serve(t, succeed, guard.ServerOptions()), answer{Code: codes.Aborted})
}

var failOpen = grpclimit.OnError(func(grpclimit.Call, error) error { return nil })

func TestOnErrorServesTheCallWithNoVerdict(t *testing.T) {
	bothKinds(t, func(t *testing.T, call caller) {
		outer := grpclimit.Policy(frozen(rule{Quota: quota("9/s")}))
		failing := grpclimit.Policy(frozen(rule{Quota: quota("9/s"), Cost: func(grpclimit.Call) int { return -1 }}), failOpen)
		_ = call.expect(t, serve(t, func(ctx context.Context) error {
			if v, ok := grpclimit.VerdictFrom(ctx); ok || len(v.Rules) > 0 {
				t.Errorf("the handler has the verdict %+v", v)
			}
			return nil
		}, append(outer.ServerOptions(), failing.ServerOptions()...)), answer{})
	})
}

func TestAnEndedCallKeepsItsCodeAndIsNeverLetThrough(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	guard := grpclimit.ByIP(limit.MustParse("9/s"), failOpen)
	for ctx, want := range map[context.Context]codes.Code{
		cancelled: codes.Canceled, expired: codes.DeadlineExceeded,
	} {
		_, err := guard.Unary(ctx, nil, &grpc.UnaryServerInfo{}, ignore)
		equal(t, want, status.Code(err))
	}
}

// A lagging context is past its deadline, and its timer has yet to fire.
type lagging struct{ context.Context }

func (lagging) Deadline() (time.Time, bool) { return time.Unix(1, 0), true }

func TestACallPastItsDeadlineHasEndedBeforeItsTimerFires(t *testing.T) {
	guard := answering(limit.Decision{}, context.DeadlineExceeded, failOpen)
	_, err := guard.Unary(lagging{t.Context()}, nil, &grpc.UnaryServerInfo{}, ignore)
	equal(t, codes.DeadlineExceeded, status.Code(err))
}

func TestOnRefusedChoosesTheStatusAndKeepsThePushback(t *testing.T) {
	guard := answering(limit.Decision{RetryAfter: time.Second}, nil, grpclimit.OnRefused(func(_ grpclimit.Call, v policy.Verdict) error {
		return status.Error(codes.Unavailable, v.Rules[0].Name)
	}))
	err := caller(unary).expect(t, serve(t, succeed, guard.ServerOptions()), answer{Code: codes.Unavailable, Pushback: []string{"1000"}})
	equal(t, "default", status.Convert(err).Message())
}

func ignore(context.Context, any) (any, error) { return nil, nil }

func TestObserveSeesEachVerdictUnderItsName(t *testing.T) {
	var seen []string
	observe := grpclimit.Observe(func(_ context.Context, v policy.Verdict) {
		seen = append(seen, v.Rules[0].Name+" "+v.Rules[0].Result())
	})
	for _, guard := range []*grpclimit.Guard{
		grpclimit.ByIP(limit.MustParse("1/s"), observe),
		grpclimit.ByIP(limit.MustParse("0/s"), observe, grpclimit.WithName("closed")),
		answering(limit.Decision{}, keyed.ErrFull, observe),
	} {
		_, _ = guard.Unary(t.Context(), nil, &grpc.UnaryServerInfo{}, ignore)
	}
	equal(t, []string{"ip:1/s allowed", "closed refused"}, seen)
}

func BenchmarkKeyed(b *testing.B) {
	m := keyed.New(func(string) limit.Limiter { return tokenbucket.New(limit.MustParse("1000000000/s")) })
	guard, info := grpclimit.Keyed(m, func(c grpclimit.Call) string { return c.Method }), &grpc.UnaryServerInfo{}
	b.ReportAllocs()
	for b.Loop() {
		must(guard.Unary(context.Background(), nil, info, ignore))
	}
}
