package grpclimit

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/strategy"
)

// maxPeers bounds the memory that a flood of addresses can take.
const maxPeers = 1_000_000

// A Guard is a server's pair of interceptors, which share their budgets. [ByIP],
// [Keyed] and [Policy] make one, and it is safe for concurrent use.
type Guard struct {
	config
	decide  func(Call) (policy.Verdict, error)
	settles bool // whether handlers are given the verdict
}

// ByIP returns a Guard that gives each peer, as [PeerIP] knows it, the limit l: a
// fixed window, or a token bucket if l names a burst.
//
// Budgets are in memory, for a million peers at most. Beyond that a new peer pushes
// out one long unseen, whose usage is forgotten. For a shared store, give [Policy]
// a rule whose key is PeerIP. ByIP panics if l is unset.
func ByIP(l limit.Limit, opts ...Option) *Guard {
	require(!l.IsZero(), "ByIP: the limit is unset, and would refuse every call")
	c := newConfig("ip:"+l.String(), opts)
	factory, err := strategy.Factory[string](0, l, limit.WithClock(c.clock))
	require(err == nil, "ByIP: %v", err)
	return perKey(c, keyed.New(factory, keyed.WithClock(c.clock), keyed.WithMaxKeys(maxPeers), keyed.ForgetWhenFull()), PeerIP)
}

// Keyed returns a Guard that takes 1 from the limiter of each call's key.
//
// The manager keeps the keys, so bound the length of any that clients choose. If it
// is full, [keyed.ErrFull] is an error like any other; see [OnError]. Keyed panics
// if m or key is nil.
func Keyed[K comparable](m *keyed.Manager[K], key func(Call) K, opts ...Option) *Guard {
	require(m != nil, "Keyed: the manager is nil")
	require(key != nil, "Keyed: the key function is nil")
	return perKey(newConfig("default", opts), m, key)
}

func perKey[K comparable](c config, m *keyed.Manager[K], key func(Call) K) *Guard {
	g := &Guard{config: c}
	g.decide = func(c Call) (v policy.Verdict, err error) {
		v.Decision, err = m.Take(c.Context, key(c), 1)
		if err != nil || v.Allowed && g.observe == nil {
			return v, err // nobody reads the rules, which cost an allocation
		}
		v.Rules = []policy.Outcome{{Name: g.name, Decision: v.Decision}}
		if g.observe != nil {
			g.observe(c.Context, v)
		}
		return v, nil
	}
	return g
}

// Policy returns a Guard that decides each call by all of p's rules at once. The
// handler finds the verdict with [VerdictFrom]. Policy panics if p is nil, and on
// [WithName] or [Observe], since a policy has both in its Config.
func Policy(p *policy.Policy[Call], opts ...Option) *Guard {
	require(p != nil, "Policy: the policy is nil")
	g := &Guard{config: newConfig("", opts), settles: true}
	require(g.name == "" && g.observe == nil, "Policy: WithName and Observe do not apply to it: set them in the policy's Config")
	g.decide = func(c Call) (policy.Verdict, error) { return p.Take(c.Context, c) }
	return g
}

// ServerOptions adds both interceptors to a server's chains, after those of
// earlier options.
func (g *Guard) ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(g.Unary), grpc.ChainStreamInterceptor(g.Stream)}
}

// Unary is a [grpc.UnaryServerInterceptor].
func (g *Guard) Unary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	served, err := g.admit(Call{Context: ctx, Method: info.FullMethod, Request: req}, func(md metadata.MD) {
		_ = grpc.SetTrailer(ctx, md) // fails only outside a server, or once the call is over
	})
	if err != nil {
		return nil, err
	}
	return handler(served, req)
}

// Stream is a [grpc.StreamServerInterceptor]. It decides once, as the stream opens.
func (g *Guard) Stream(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	served, err := g.admit(Call{Context: stream.Context(), Method: info.FullMethod}, stream.SetTrailer)
	if err != nil {
		return err
	}
	if g.settles {
		stream = &servedStream{stream, served}
	}
	return handler(srv, stream)
}

// admit returns the handler's context, or else the error that ends the call.
func (g *Guard) admit(c Call, setTrailer func(metadata.MD)) (context.Context, error) {
	v, err := g.decide(c)
	switch {
	case err != nil:
		if err := g.failure(c, err); err != nil {
			return nil, err
		}
	case !v.Allowed:
		if md := pushback(v.RetryAfter); md != nil {
			setTrailer(md)
		}
		return nil, g.refusal(c, v)
	}
	if !g.settles {
		return c.Context, nil
	}
	// After an error this hides an outer policy's verdict, lest the handler settle the wrong one.
	return context.WithValue(c.Context, verdictKey{}, v), nil
}

// failure keeps a call that has ended from OnError, or a client could pass a server
// that fails open by sending a short deadline.
func (g *Guard) failure(c Call, err error) error {
	switch deadline, hasDeadline := c.Context.Deadline(); {
	case c.Context.Err() != nil:
		return undecided(c.Context.Err())
	case hasDeadline && time.Until(deadline) <= 0: // a store's socket can notice before the context does
		return undecided(context.DeadlineExceeded)
	case g.onError != nil:
		return g.onError(c, err)
	default:
		return undecided(err)
	}
}

func (g *Guard) refusal(c Call, v policy.Verdict) error {
	if g.onRefused != nil {
		if err := g.onRefused(c, v); err != nil {
			return err
		}
	}
	return Refusal(v.Decision).Err()
}

type servedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s *servedStream) Context() context.Context { return s.ctx }

type verdictKey struct{}

// VerdictFrom returns the verdict of the innermost [Policy] that the call passed,
// so that the handler can settle its true cost. If there is none, as when [OnError]
// let the call through, it returns a Verdict whose Settle and Cancel do nothing.
func VerdictFrom(ctx context.Context) (policy.Verdict, bool) {
	v, _ := ctx.Value(verdictKey{}).(policy.Verdict)
	return v, v.Allowed
}
