package grpclimit_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/weir/weir/adapter/grpclimit"
	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
)

func retryIn(code codes.Code, d time.Duration) error {
	return must(status.New(code, "").WithDetails(&errdetails.ErrorInfo{}, &errdetails.RetryInfo{RetryDelay: durationpb.New(d)})).Err()
}

// send makes a unary call that the server answers with reply, and returns how long it was held.
func send(ctx context.Context, p *grpclimit.Pacer, reply error) (time.Duration, error) {
	began := time.Now()
	err := p.Unary(ctx, "", nil, nil, nil, func(context.Context, string, any, any, *grpc.ClientConn, ...grpc.CallOption) error {
		return reply
	})
	return time.Since(began), err
}

func open(ctx context.Context, p *grpclimit.Pacer, s grpc.ClientStream, err error) (grpc.ClientStream, error) {
	return p.Stream(ctx, nil, nil, "", func(context.Context, *grpc.StreamDesc, *grpc.ClientConn, string, ...grpc.CallOption) (grpc.ClientStream, error) {
		return s, err
	})
}

// An endedStream repeats its error, as a real one does.
type endedStream struct {
	grpc.ClientStream
	err error
}

func (s endedStream) RecvMsg(any) error { return s.err }

func roomy() *tokenbucket.Bucket { return tokenbucket.New(limit.MustParse("100/s")) }

func TestCallsAndStreamsArePacedByOneLimiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := grpclimit.Pace(tokenbucket.New(limit.Every(time.Second))), time.Now()
		must(send(t.Context(), p, nil))
		s := must(open(t.Context(), p, endedStream{err: io.EOF}, nil))
		equal(t, true, s.RecvMsg(nil) == io.EOF) //nolint:errorlint // gRPC's users compare it so
		must(send(t.Context(), p, nil))
		equal(t, 2*time.Second, time.Since(began))
	})
}

func TestRetryInfoPausesAllWhoShareTheLimiter(t *testing.T) {
	const year = 365 * 24 * time.Hour
	capped := func(d time.Duration) []grpclimit.PaceOption { return []grpclimit.PaceOption{grpclimit.WithMaxPause(d)} }
	for name, c := range map[string]struct {
		reply error
		opts  []grpclimit.PaceOption
		want  time.Duration
	}{
		"exhausted":    {retryIn(codes.ResourceExhausted, time.Minute), nil, time.Minute},
		"unavailable":  {retryIn(codes.Unavailable, time.Minute), nil, time.Minute},
		"wrapped":      {fmt.Errorf("gave up: %w", retryIn(codes.Unavailable, time.Minute)), nil, time.Minute},
		"default cap":  {retryIn(codes.Unavailable, year), nil, 15 * time.Minute},
		"own cap":      {retryIn(codes.Unavailable, year), capped(time.Hour), time.Hour},
		"ignored":      {retryIn(codes.Unavailable, year), capped(0), 0},
		"negative":     {retryIn(codes.Unavailable, -time.Minute), nil, 0},
		"another code": {retryIn(codes.Aborted, time.Minute), nil, 0},
		"no delay":     {must(status.New(codes.Unavailable, "").WithDetails(&errdetails.RetryInfo{})).Err(), nil, 0},
		"no detail":    {status.Error(codes.ResourceExhausted, ""), nil, 0},
		"no status":    {io.ErrUnexpectedEOF, nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				shared := roomy()
				_, err := send(t.Context(), grpclimit.Pace(shared, c.opts...), c.reply)
				equal(t, true, errors.Is(err, c.reply))
				equal(t, c.want, must(send(t.Context(), grpclimit.Pace(shared), nil)))
			})
		})
	}
}

func TestAServersRefusalPausesAFleet(t *testing.T) {
	bothKinds(t, func(t *testing.T, call caller) {
		store := backend.NewMemory(backend.WithClock(clock.NewVirtual(start)))
		process := func() limit.Limiter { return must(backend.NewClient(store)).Limiter("api", limit.MustParse("100/s")) }
		guard := grpclimit.Policy(frozen(rule{Quota: quota("1/min")}))
		c := serve(t, succeed, guard.ServerOptions(), grpclimit.Pace(process()).DialOptions()...)
		_ = call.expect(t, c, answer{})
		_ = call.expect(t, c, refused(time.Minute, "60000"))
		equal(t, time.Minute, must(process().Take(t.Context(), 1)).RetryAfter)
	})
}

func TestAStreamPausesOnceEvenIfItsCallerHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := roomy()
		ctx, cancel := context.WithCancel(t.Context())
		s := must(open(ctx, grpclimit.Pace(shared), endedStream{err: retryIn(codes.Unavailable, time.Minute)}, nil))
		cancel()
		for _, want := range []time.Duration{time.Minute, 0} {
			equal(t, codes.Unavailable, status.Code(s.RecvMsg(nil)))
			equal(t, want, must(send(t.Context(), grpclimit.Pace(shared), nil)))
		}
	})
}

func TestAStreamThatFailsToOpenPausesToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := grpclimit.Pace(roomy())
		_, err := open(t.Context(), p, nil, retryIn(codes.Unavailable, time.Minute))
		equal(t, codes.Unavailable, status.Code(err))
		equal(t, time.Minute, must(send(t.Context(), p, nil)))
	})
}

type unblockable struct{ limit.Limiter }

type hangingBlocker struct{ limit.Limiter }

func (hangingBlocker) Block(ctx context.Context, _ time.Duration) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestThePacerPausesItselfIfTheLimiterCannot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, l := range []limit.Limiter{unblockable{roomy()}, hangingBlocker{roomy()}} {
			p := grpclimit.Pace(l)
			_, _ = send(t.Context(), p, retryIn(codes.Unavailable, time.Minute))
			equal(t, time.Minute, must(send(t.Context(), p, nil)))
		}
	})
}

func TestAPacersOwnPauseRunsOnTheGivenClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.NewVirtual(time.Unix(0, 0))
		p := grpclimit.Pace(unblockable{roomy()}, grpclimit.WithClock(c))
		_, _ = send(t.Context(), p, retryIn(codes.Unavailable, time.Minute))
		c.Advance(time.Minute)
		equal(t, 0, must(send(t.Context(), p, nil)))
	})
}

func TestCallsThatWaitedThroughAPauseStaySpaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := grpclimit.Pace(unblockable{tokenbucket.New(limit.Every(time.Second))})
		s := must(open(t.Context(), p, endedStream{err: retryIn(codes.Unavailable, time.Minute)}, nil))
		held := make(chan time.Duration)
		for range 2 {
			go func() { held <- must(send(t.Context(), p, nil)) }()
		}
		synctest.Wait()
		_ = s.RecvMsg(nil)
		equal(t, []time.Duration{time.Minute, time.Minute + time.Second}, slices.Sorted(slices.Values([]time.Duration{<-held, <-held})))
	})
}

func TestAFailedWaitSendsNothingAndIsAStatusThatWrapsItsCause(t *testing.T) {
	for cause, want := range map[error]codes.Code{
		context.Canceled:         codes.Canceled,
		context.DeadlineExceeded: codes.DeadlineExceeded,
		limit.ErrNever:           codes.ResourceExhausted,
		limit.ErrQueueFull:       codes.ResourceExhausted,
		backend.ErrUnreadable:    codes.Unavailable,
	} {
		p := grpclimit.Pace(limit.FromFunc(func(context.Context, int) (limit.Decision, error) {
			return limit.Decision{}, fmt.Errorf("key %s: %w", secret, cause)
		}))
		sent := errors.New("the call was sent")
		_, callErr := send(t.Context(), p, sent)
		_, streamErr := open(t.Context(), p, nil, sent)
		for _, err := range []error{callErr, streamErr} {
			forwarded := status.Convert(fmt.Errorf("upstream: %w", err))
			if !errors.Is(err, cause) || forwarded.Code() != want || strings.Contains(forwarded.Message(), secret) {
				t.Errorf("after %q the status is %v, want %v with that cause and no key", cause, forwarded, want)
			}
		}
	}
}

func TestAWaitPastTheDeadlineFailsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := grpclimit.Pace(tokenbucket.New(limit.Every(time.Hour)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		must(send(ctx, p, nil))
		held, err := send(ctx, p, nil)
		equal(t, codes.DeadlineExceeded, status.Code(err))
		equal(t, 0, held)
	})
}
