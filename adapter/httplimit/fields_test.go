package httplimit

import (
	"math"
	"math/big"
	"net/http"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
)

func admitted(name string, l limit.Limit) policy.Outcome {
	return policy.Outcome{Name: name, Decision: limit.Decision{Allowed: true, Remaining: 1, ResetAfter: time.Second, Limit: l}}
}

func fieldsOf(rules ...policy.Outcome) http.Header {
	h := http.Header{}
	SetHeaders(h, policy.Verdict{Decision: rules[0].Decision, Rules: rules})
	return h
}

func TestOnlyEnforcedRulesHaveItems(t *testing.T) {
	dry := admitted("dry", per("5/s"))
	dry.DryRun = true
	equal(t, "fields", http.Header{
		"Ratelimit-Policy": {`"burst";q=10;w=1, "daily";q=1000;w=86400`},
		"Ratelimit":        {`"burst";r=1;t=1;a=1;w=1, "daily";r=1;t=1;a=1;w=1`},
	}, fieldsOf(admitted("burst", per("10/s")), dry, admitted("free", limit.Unlimited()), admitted("daily", per("1000/day"))))
	equal(t, "with none enforced", http.Header{}, fieldsOf(dry, admitted("unknown", limit.Limit{})))
}

func TestAnyNameIsAValidStringAndStandsOnce(t *testing.T) {
	l := per("1/s")
	h := fieldsOf(admitted(`a"b\c`, l), admitted("é\r\n\xff", l), admitted("%C3%A9%0D%0A%FF", l), admitted("", l))
	equal(t, "policies", `"a\"b\\c";q=1;w=1, "%C3%A9%0D%0A%FF";q=1;w=1, "%C3%A9%0D%0A%FF#2";q=1;w=1, "";q=1;w=1`, h.Get("RateLimit-Policy"))
}

func TestWindowsAreWholeSeconds(t *testing.T) {
	for l, want := range map[string]string{
		"5/200ms":          "q=25;w=1",
		"1/300ms":          "q=3;w=1",
		"3/1500ms":         "q=4;w=2",
		"1/1500ms":         "q=1;w=2",
		"0/10ms":           "q=0;w=1",
		"100/min burst 20": "q=100;w=60",
		"5000/month":       "q=5000;w=2592000",
		"2000000000/1ns":   "q=999999999999999;w=1",
	} {
		equal(t, l, `"x";`+want, fieldsOf(admitted("x", per(l))).Get("RateLimit-Policy"))
	}
}

func TestAQuotaIsTheMostThatTheRateAllows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.Int64Range(0, min(1e12, math.MaxInt)).Draw(t, "count")
		period := rapid.Int64Range(1, int64(366*24*time.Hour)).Draw(t, "period")
		q, w := quota(limit.Per(int(count), time.Duration(period)))
		want := new(big.Int).Mul(big.NewInt(count), big.NewInt(w*1e9))
		if want.Div(want, big.NewInt(period)).Cmp(big.NewInt(maxInteger)) > 0 {
			want.SetInt64(maxInteger)
		}
		if q != want.Int64() || w*1e9 < period || (w-1)*1e9 >= period {
			t.Fatalf("q=%d;w=%d, want q=%v and the period rounded up", q, w, want)
		}
	})
}

func TestNumbersStayInRange(t *testing.T) {
	if q, _ := quota(limit.Per(min(1e12, math.MaxInt), 1)); q != maxInteger {
		t.Errorf("q=%d, want the largest integer", q)
	}
	o := admitted("x", per("1/s"))
	o.Remaining, o.ResetAfter = -1, limit.Never
	equal(t, "state", `"x";r=0;t=9223372037;a=0;w=9223372037`, fieldsOf(o).Get("RateLimit"))
}

func TestRetryAfterIsTheEarliestRetryAndNotBeforeT(t *testing.T) {
	o := policy.Outcome{Name: "x", Decision: limit.Decision{RetryAfter: time.Second + 1, ResetAfter: time.Minute, Limit: per("30/min burst 30")}}
	h := fieldsOf(o)
	equal(t, "Retry-After", "2", h.Get("Retry-After"))
	equal(t, "state", `"x";r=0;t=2;a=0;w=2`, h.Get("RateLimit"))

	o.RetryAfter = limit.Never
	SetHeaders(h, policy.Verdict{Decision: o.Decision})
	equal(t, "Retry-After of what never fits", nil, h.Values("Retry-After"))
}

func TestAddingToOneFieldLeavesTheOther(t *testing.T) {
	h := fieldsOf(admitted("x", per("1/s")))
	h.Add("RateLimit-Policy", "upstream")
	equal(t, "state", []string{`"x";r=1;t=1;a=1;w=1`}, h.Values("RateLimit"))
}
