package httplimit

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
)

// An api gives its first call a status with Retry-After, and notes when each arrived.
type api struct {
	status int
	after  string
	first  func() // runs during the first call
	closed bool

	mu       sync.Mutex
	start    time.Time
	arrivals []time.Duration
}

func (a *api) RoundTrip(*http.Request) (*http.Response, error) {
	a.mu.Lock()
	resp := &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}
	first := a.arrivals == nil
	if first {
		a.start = time.Now()
		resp.StatusCode, resp.Header = a.status, http.Header{"Retry-After": {a.after}}
	}
	a.arrivals = append(a.arrivals, time.Since(a.start))
	a.mu.Unlock()
	if first && a.first != nil {
		a.first()
	}
	return resp, nil
}

func (a *api) CloseIdleConnections() { a.closed = true }

func call(ctx context.Context, t *testing.T, rt http.RoundTripper) int {
	t.Helper()
	resp, err := rt.RoundTrip(request("").WithContext(ctx))
	if err != nil {
		t.Error(err)
		return 0
	}
	return resp.StatusCode
}

func secs(ns ...time.Duration) []time.Duration {
	for i := range ns {
		ns[i] *= time.Second
	}
	return ns
}

type noBlocker struct{ limit.Limiter }

type failingBlocker struct{ limit.Limiter }

func (failingBlocker) Block(ctx context.Context, _ time.Duration) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestTransportPacesCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &api{status: 200}
		rt := Transport(a, tokenbucket.New(per("1/s burst 2")))
		for range 4 {
			call(t.Context(), t, rt)
		}
		equal(t, "arrivals", secs(0, 0, 1, 2), a.arrivals)
	})
}

func TestRetryAfterPausesAllWhoShareTheLimiter(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		after  string
		opts   []TransportOption
		want   time.Duration
	}{
		"429":             {429, "30", nil, 30},
		"503":             {503, "30", nil, 30},
		"a date":          {429, "Sat, 01 Jan 2000 00:00:45 GMT", nil, 45},
		"a redirect":      {301, "30", nil, 0},
		"no field":        {429, "", nil, 0},
		"the default cap": {429, "99999999999999999999", nil, 900},
		"a cap":           {429, "30", []TransportOption{WithMaxPause(5 * time.Second)}, 5},
		"a cap of 0":      {429, "30", []TransportOption{WithMaxPause(0)}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			// The first caller leaves just as its answer comes.
			ctx, cancel := context.WithCancel(t.Context())
			a, shared := &api{status: c.status, after: c.after, first: cancel}, tokenbucket.New(per("100/s"))
			equal(t, name+": status", c.status, call(ctx, t, Transport(a, shared, c.opts...)))
			call(t.Context(), t, Transport(a, shared))
			equal(t, name, secs(0, c.want), a.arrivals)
		})
	}
}

func TestRetryAfterPausesAFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, store := &api{status: 429, after: "30"}, backend.NewMemory()
		for range 2 {
			process, err := backend.NewClient(store)
			if err != nil {
				t.Fatal(err)
			}
			call(t.Context(), t, Transport(a, process.Limiter("api", per("100/s"))))
		}
		equal(t, "arrivals", secs(0, 30), a.arrivals)
	})
}

func TestTransportPausesByItselfIfTheLimiterCannot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &api{status: 429, after: "30"}
		rt := Transport(a, failingBlocker{tokenbucket.New(per("100/s"))})
		call(t.Context(), t, rt)
		call(t.Context(), t, rt)
		equal(t, "after a Block that hung", secs(0, 5+30), a.arrivals)
	})
	synctest.Test(t, func(t *testing.T) {
		a := &api{status: 429, after: "30", first: func() { time.Sleep(time.Second / 2) }}
		rt := Transport(a, noBlocker{tokenbucket.New(per("1/s burst 1"))})
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() { call(t.Context(), t, rt) })
		}
		calls.Wait()
		equal(t, "those who waited already stay paced", []time.Duration{0, 30500 * time.Millisecond, 31500 * time.Millisecond}, a.arrivals)
	})
}

func TestTransportPausesOnItsClock(t *testing.T) {
	c := clock.NewVirtual(midnight)
	rt := Transport(&api{status: 429, after: "Sun, 01 Mar 2026 00:10:00 GMT"}, noBlocker{tokenbucket.New(per("100/s"))}, WithClock(c))
	call(t.Context(), t, rt)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := rt.RoundTrip(request("").WithContext(ctx)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("during the pause: %v, want the deadline's error", err)
	}
	c.Advance(10 * time.Minute)
	equal(t, "after the pause", 200, call(ctx, t, rt))
}

type closer struct {
	io.Reader
	closes int
}

func (c *closer) Close() error {
	c.closes++
	return nil
}

func TestAFailedWaitClosesTheBodyAndSendsNothing(t *testing.T) {
	a, body := &api{}, &closer{Reader: strings.NewReader("payload")}
	rt := Transport(a, tokenbucket.New(per("0/s")))
	for _, r := range []*http.Request{{Body: body}, {}} {
		if resp, err := rt.RoundTrip(r); resp != nil || !errors.Is(err, limit.ErrNever) {
			t.Errorf("got %v, %v, want no response and ErrNever", resp, err)
		}
	}
	equal(t, "closes", 1, body.closes)
	equal(t, "calls", 0, len(a.arrivals))
}

func TestAWaitPastTheDeadlineIsATimeoutToTheClient(t *testing.T) {
	l := tokenbucket.New(per("1/hour"))
	l.Allow()
	_, err := (&http.Client{Transport: Transport(&api{}, l), Timeout: time.Minute}).Get("http://127.0.0.1/")
	if !os.IsTimeout(err) || !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "httplimit: not sent") {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestANilBaseIsTheDefaultTransport(t *testing.T) {
	server := httptest.NewServer(served)
	defer server.Close()
	c := &http.Client{Transport: Transport(nil, tokenbucket.New(per("100/s")))}
	resp, err := c.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	equal(t, "status", 200, resp.StatusCode)
	if _, err := c.Get("nonsense://127.0.0.1/"); err == nil {
		t.Error("the base's error was lost")
	}
}

func TestCloseIdleConnectionsReachesTheBase(t *testing.T) {
	a := &api{}
	(&http.Client{Transport: Transport(a, tokenbucket.New(per("1/s")))}).CloseIdleConnections()
	equal(t, "closed", true, a.closed)
}
