package httplimit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/tokenbucket"
)

const ada, bob = "192.0.2.1:1111", "192.0.2.2:2222"

var (
	proxies  = netip.MustParsePrefix("10.0.0.0/8")
	midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	errDown  = errors.New("no answer about 192.0.2.1")
	served   = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") })
	per      = limit.MustParse
)

type middleware = func(http.Handler) http.Handler

func stopped() Option { return WithClock(clock.NewVirtual(midnight)) }

func request(peer string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.RemoteAddr = peer
	return r
}

func serve(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func get(h http.Handler, peer string) *httptest.ResponseRecorder { return serve(h, request(peer)) }

func statuses(h http.Handler, peers ...string) (codes []int) {
	for _, peer := range peers {
		codes = append(codes, get(h, peer).Code)
	}
	return codes
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

type problem struct {
	Type, Title, Detail string
	Status              int
	Violated            []string `json:"violated-policies"`
}

func problemOf(t *testing.T, w *httptest.ResponseRecorder) (p problem) {
	t.Helper()
	if err := json.Unmarshal(w.Body.Bytes(), &p); err != nil {
		t.Fatalf("body %q: %v", w.Body, err)
	}
	equal(t, "Content-Type", "application/problem+json", w.Header().Get("Content-Type"))
	equal(t, "status in the body", w.Code, p.Status)
	return p
}

type rule = policy.Rule[*http.Request]

func ruleOf(name, l string) rule {
	return rule{Name: name, Key: ClientIP(), Quota: policy.Quota{Limit: per(l)}}
}

func policyOf(t *testing.T, c policy.Config[*http.Request], rules ...rule) *policy.Policy[*http.Request] {
	t.Helper()
	c.Rules = rules
	p, err := policy.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func stoppedPolicy(t *testing.T, rules ...rule) *policy.Policy[*http.Request] {
	t.Helper()
	return policyOf(t, policy.Config[*http.Request]{Clock: clock.NewVirtual(midnight)}, rules...)
}

func buckets(l limit.Limit, opts ...keyed.Option) *keyed.Manager[string] {
	return keyed.New(func(string) limit.Limiter { return tokenbucket.New(l) }, opts...)
}

// answering returns a manager whose limiters all answer through take.
func answering(take func(context.Context, int) (limit.Decision, error)) *keyed.Manager[string] {
	return keyed.New(func(string) limit.Limiter { return limit.FromFunc(take) })
}

type storeFunc func(ctx context.Context, key string, l limit.Limit, cost int) (limit.Decision, error)

func (f storeFunc) Take(ctx context.Context, key string, l limit.Limit, cost int) (limit.Decision, error) {
	return f(ctx, key, l, cost)
}

var downStore = storeFunc(func(context.Context, string, limit.Limit, int) (limit.Decision, error) {
	return limit.Decision{}, errDown
})
