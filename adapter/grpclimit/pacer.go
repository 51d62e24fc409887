package grpclimit

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
)

// blockTimeout bounds a Block, which outlives the call that asked for it.
const blockTimeout = 5 * time.Second

// A Pacer is a client's pair of interceptors, which share one limiter. [Pace] makes
// one, and it is safe for concurrent use.
type Pacer struct {
	limiter limit.Limiter
	pauses  *tokenbucket.Bucket // unlimited, and blocked when limiter cannot be
	pacing
}

type pacing struct {
	clock    clock.Clock
	maxPause time.Duration
}

// A PaceOption configures a [Pacer].
type PaceOption interface{ applyPacing(*pacing) }

type maxPause time.Duration

func (d maxPause) applyPacing(p *pacing) { p.maxPause = time.Duration(d) }

// WithMaxPause caps the pause that one status can ask for, so that a wrong
// RetryInfo cannot stop a fleet for a year. The default is 15 minutes, and with 0
// RetryInfo is ignored. It panics if d is negative.
func WithMaxPause(d time.Duration) PaceOption {
	require(d >= 0, "WithMaxPause: %v is negative", d)
	return maxPause(d)
}

// Pace returns a Pacer that waits for l before each call or stream. If the wait
// fails nothing is sent, and the call's error is a status that wraps the cause:
// CANCELLED or DEADLINE_EXCEEDED as the context has it, RESOURCE_EXHAUSTED for
// [limit.ErrNever] and [limit.ErrQueueFull], and otherwise UNAVAILABLE.
//
// When a call ends in RESOURCE_EXHAUSTED or UNAVAILABLE with a RetryInfo, l is
// blocked for that long, so all who share it pause: a whole fleet, if it is a
// backend.Limiter. If l is no [limit.Blocker], or its Block fails, this Pacer alone
// pauses. The error is returned as it came, and nothing is retried.
//
// gRPC's built-in retry runs beneath interceptors, so a Pacer counts a call once
// and sees only its last attempt. Pace panics if l is nil.
func Pace(l limit.Limiter, opts ...PaceOption) *Pacer {
	require(l != nil, "Pace: the limiter is nil")
	p := &Pacer{limiter: l, pacing: pacing{clock: clock.System(), maxPause: 15 * time.Minute}}
	for _, o := range opts {
		require(o != nil, "Pace: an option is nil")
		o.applyPacing(&p.pacing)
	}
	p.pauses = tokenbucket.New(limit.Unlimited(), limit.WithClock(p.clock))
	return p
}

// DialOptions adds both interceptors to a client's chains, after those of earlier options.
func (p *Pacer) DialOptions() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(p.Unary), grpc.WithChainStreamInterceptor(p.Stream)}
}

// Unary is a [grpc.UnaryClientInterceptor].
func (p *Pacer) Unary(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
) error {
	if err := p.wait(ctx); err != nil {
		return err
	}
	err := invoke(ctx, method, req, reply, conn, opts...)
	p.heed(ctx, err)
	return err
}

// Stream is a [grpc.StreamClientInterceptor]. It waits once, as the stream opens,
// and learns of a RetryInfo when RecvMsg returns it.
func (p *Pacer) Stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, opts ...grpc.CallOption,
) (grpc.ClientStream, error) {
	if err := p.wait(ctx); err != nil {
		return nil, err
	}
	stream, err := open(ctx, desc, conn, method, opts...)
	if err != nil {
		p.heed(ctx, err)
		return nil, err
	}
	return &pacedStream{ClientStream: stream, pacer: p, ctx: ctx}, nil
}

// wait takes a new turn if one comes during a pause. Were such turns kept, their
// calls would all leave together at its end.
func (p *Pacer) wait(ctx context.Context) error {
	for {
		err := p.pauses.Wait(ctx)
		if err == nil {
			err = p.limiter.Wait(ctx)
		}
		if err != nil {
			return unsent(err)
		}
		if p.pauses.Allow() {
			return nil
		}
	}
}

// heed pauses for as long as a call's error asks, even if that caller has left.
func (p *Pacer) heed(ctx context.Context, err error) {
	d := min(retryDelay(err), p.maxPause)
	if d == 0 {
		return
	}
	ctx = context.WithoutCancel(ctx)
	if blocker, ok := p.limiter.(limit.Blocker); ok {
		ctx, cancel := context.WithTimeout(ctx, blockTimeout)
		defer cancel()
		if blocker.Block(ctx, d) == nil {
			return
		}
	}
	_ = p.pauses.Block(ctx, d) // ctx never ends, so this cannot fail
}

type pacedStream struct {
	grpc.ClientStream
	pacer *Pacer
	ctx   context.Context
	ended sync.Once // a finished stream repeats its error, which must not renew the pause
}

func (s *pacedStream) RecvMsg(m any) error {
	err := s.ClientStream.RecvMsg(m)
	if err != nil {
		s.ended.Do(func() { s.pacer.heed(s.ctx, err) })
	}
	return err
}
