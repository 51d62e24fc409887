package httplimit

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
)

const (
	defaultMaxPause = 15 * time.Minute
	// blockTimeout stands in for the request's deadline, which a Block outlives.
	blockTimeout = 5 * time.Second
)

// A TransportOption configures a [Transport].
type TransportOption interface{ applyTransport(*transport) }

type maxPause time.Duration

func (d maxPause) applyTransport(t *transport) { t.maxPause = time.Duration(d) }

// WithMaxPause caps the pause that one response can ask for, so that a wrong
// Retry-After cannot stop a fleet for a year. The default is 15 minutes, and with
// 0 the field is ignored. It panics if d is negative.
func WithMaxPause(d time.Duration) TransportOption {
	require(d >= 0, "WithMaxPause: %v is negative", d)
	return maxPause(d)
}

// Transport returns a RoundTripper that waits for l before each call to base, or
// to http.DefaultTransport if base is nil. A wait that fails, as when it would
// outlast the request's deadline, is the call's error, and nothing is sent.
//
// When a 429 or a 503 has Retry-After (seconds or a date) or Retry-After-Ms, l is
// blocked for that long, so all who share it pause: a whole fleet, if it is a
// backend.Limiter. If l is no [limit.Blocker], or its Block fails, this Transport
// alone pauses. The response is returned as it came, and nothing is retried.
//
// One limiter covers every host that is called through it, redirects too, so make
// a Transport for each API. Transport panics if l is nil.
func Transport(base http.RoundTripper, l limit.Limiter, opts ...TransportOption) http.RoundTripper {
	require(l != nil, "Transport: the limiter is nil")
	t := &transport{base: base, limiter: l, clock: clock.System(), maxPause: defaultMaxPause}
	for _, o := range opts {
		require(o != nil, "Transport: an option is nil")
		o.applyTransport(t)
	}
	t.gate = tokenbucket.New(limit.Unlimited(), limit.WithClock(t.clock))
	return t
}

type transport struct {
	base     http.RoundTripper
	limiter  limit.Limiter
	gate     *tokenbucket.Bucket // unlimited: it holds the pauses that limiter cannot
	clock    clock.Clock
	maxPause time.Duration
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := t.wait(r.Context()); err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, waitError{err}
	}
	resp, err := t.next().RoundTrip(r)
	if err != nil || resp == nil {
		return resp, err
	}
	if resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusServiceUnavailable {
		t.pause(r.Context(), min(retryAfter(resp.Header, t.clock.Now()), t.maxPause))
	}
	return resp, nil
}

// CloseIdleConnections lets http.Client's method of that name reach the base.
func (t *transport) CloseIdleConnections() {
	if base, ok := t.next().(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

// next reads http.DefaultTransport at each call, as http.Client does.
func (t *transport) next() http.RoundTripper {
	if t.base == nil {
		return http.DefaultTransport
	}
	return t.base
}

func (t *transport) wait(ctx context.Context) error {
	for {
		if err := t.gate.Wait(ctx); err != nil {
			return err
		}
		// A turn that comes during a pause is given up. If it were kept, all such
		// calls would leave together when the pause ends.
		if err := t.limiter.Wait(ctx); err != nil || t.gate.Allow() {
			return err
		}
	}
}

func (t *transport) pause(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	// The server's word holds for the others even if this caller has left.
	ctx = context.WithoutCancel(ctx)
	bounded, cancel := context.WithTimeout(ctx, blockTimeout)
	defer cancel()
	if b, ok := t.limiter.(limit.Blocker); !ok || b.Block(bounded, d) != nil {
		_ = t.gate.Block(ctx, d) // fails only when its context has ended
	}
}

// A waitError has a Timeout method because url.Error does not unwrap to find one.
type waitError struct{ cause error }

func (e waitError) Error() string { return "httplimit: not sent: " + e.cause.Error() }
func (e waitError) Unwrap() error { return e.cause }
func (e waitError) Timeout() bool { return errors.Is(e.cause, context.DeadlineExceeded) }
