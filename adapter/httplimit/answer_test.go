package httplimit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
)

func failing(t *testing.T, opts ...Option) map[error]http.Handler {
	t.Helper()
	full := buckets(per("1/hour"), keyed.WithMaxKeys(1))
	full.Allow("another")
	down := answering(func(context.Context, int) (limit.Decision, error) { return limit.Decision{}, errDown })
	planned := policyOf(t, policy.Config[*http.Request]{Plan: ClientIP()}, ruleOf("a", "1/s"))
	return map[error]http.Handler{
		keyed.ErrFull:         Keyed(full, ClientIP(), opts...)(served),
		errDown:               Keyed(down, ClientIP(), opts...)(served),
		policy.ErrUnknownPlan: Policy(planned, opts...)(served),
	}
}

func TestAnErrorIsA503ThatNamesNoKey(t *testing.T) {
	for err, h := range failing(t) {
		w := get(h, ada)
		equal(t, err.Error(), 503, problemOf(t, w).Status)
		if response := fmt.Sprint(w.Header(), w.Body); strings.Contains(response, "192.0.2") {
			t.Errorf("%v: the key is in %s", err, response)
		}
	}
}

func TestOnErrorAnswersOrLetsThrough(t *testing.T) {
	for serves, want := range map[bool]string{true: "served", false: "sorry"} {
		var got error
		for err, h := range failing(t, OnError(func(w http.ResponseWriter, _ *http.Request, err error) bool {
			if got = err; !serves {
				fmt.Fprint(w, "sorry")
			}
			return serves
		})) {
			equal(t, "body", want, get(h, ada).Body.String())
			if !errors.Is(got, err) {
				t.Errorf("OnError got %v, want %v", got, err)
			}
		}
	}
}

func TestAClientCannotPassAServerThatFailsOpenByEndingItsRequest(t *testing.T) {
	open := OnError(func(http.ResponseWriter, *http.Request, error) bool { return true })
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, mw := range []middleware{ByIP(per("0/s"), open), Policy(stoppedPolicy(t, ruleOf("a", "0/s")), open)} {
		equal(t, "status", 503, serve(mw(served), request(ada).WithContext(ended)).Code)
	}
}

func TestOnRefusedWritesTheResponseUnderTheFields(t *testing.T) {
	custom := OnRefused(func(w http.ResponseWriter, _ *http.Request, v policy.Verdict) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, v.Rules[0].Name, " ", v.RetryAfter)
	})
	for _, mw := range []middleware{
		ByIP(per("1/min"), WithName("x"), stopped(), custom),
		Policy(stoppedPolicy(t, ruleOf("x", "1/min")), custom),
	} {
		equal(t, "admitted", "served", get(mw(served), ada).Body.String())
		w := get(mw(served), ada)
		equal(t, "refused", `403 x 1m0s 60 "x";q=1;w=60`,
			fmt.Sprint(w.Code, " ", w.Body, " ", w.Header().Get("Retry-After"), " ", w.Header().Get("RateLimit-Policy")))
	}
}

func TestObserveSeesEachVerdictOnceAndChangesNoResponse(t *testing.T) {
	var seen []string
	observe := Observe(func(_ context.Context, v policy.Verdict) {
		seen = append(seen, fmt.Sprint(v.Rules[0].Name, " ", v.Allowed, v.Rules[0].Allowed))
	})
	name := WithName(`"é`)
	watched, plain := ByIP(per("1/min"), stopped(), name, observe)(served), ByIP(per("1/min"), stopped(), name)(served)
	for range 2 {
		want, got := get(plain, ada), get(watched, ada)
		equal(t, "fields", want.Header(), got.Header())
		equal(t, "body", want.Body.String(), got.Body.String())
	}
	equal(t, "verdicts", []string{`"é true true`, `"é false false`}, seen)
	equal(t, "violated", []string{`"%C3%A9`}, problemOf(t, get(plain, ada)).Violated)
}

func TestARefusalDropsAnotherBodysLength(t *testing.T) {
	h := ByIP(per("0/s"))(served)
	w := get(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "3")
		h.ServeHTTP(w, r)
	}), ada)
	equal(t, "Content-Length", "", w.Header().Get("Content-Length"))
}
