package grpclimit_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/adapter/grpclimit"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/tokenbucket"
)

func TestABadArgumentPanicsAtOnceWithItsName(t *testing.T) {
	l := limit.MustParse("1/s")
	bucket, p := tokenbucket.New(l), frozen(rule{Quota: quota("1/s")})
	m := keyed.New(func(string) limit.Limiter { return bucket })
	observe := grpclimit.Observe(func(context.Context, policy.Verdict) {})
	for want, f := range map[string]func(){
		"ByIP: the limit is unset":         func() { grpclimit.ByIP(limit.Limit{}) },
		"an option is nil":                 func() { grpclimit.ByIP(l, nil) },
		"Keyed: the manager is nil":        func() { grpclimit.Keyed(nil, grpclimit.PeerIP) },
		"Keyed: the key function":          func() { grpclimit.Keyed(m, nil) },
		"Policy: the policy is nil":        func() { grpclimit.Policy(nil) },
		"Policy: WithName":                 func() { grpclimit.Policy(p, grpclimit.WithName("a")) },
		"Policy: WithName and Observe":     func() { grpclimit.Policy(p, observe) },
		"OnRefused: the function":          func() { grpclimit.OnRefused(nil) },
		"OnError: the function":            func() { grpclimit.OnError(nil) },
		"Observe: the function":            func() { grpclimit.Observe(nil) },
		"WithName: the name is empty":      func() { grpclimit.WithName("") },
		"WithClock: the clock is nil":      func() { grpclimit.ByIP(l, grpclimit.WithClock(nil)) },
		"Shed: the acquirer is nil":        func() { grpclimit.Shed(nil) },
		"Keyed: TrustUnixSockets does not": func() { grpclimit.Keyed(m, grpclimit.PeerIP, grpclimit.TrustUnixSockets()) },
		"ByIP: clientip: Forwarded would":  func() { grpclimit.ByIP(l, grpclimit.WithClientHeader("Forwarded")) },
		"WithWait: -1ns":                   func() { grpclimit.WithWait(-1) },
		"WithWait: 24h0m1s":                func() { grpclimit.WithWait(24*time.Hour + time.Second) },
		"WithIPv6Prefix: 0":                func() { grpclimit.WithIPv6Prefix(0) },
		"WithIPv6Prefix: 129":              func() { grpclimit.WithIPv6Prefix(129) },
		"WithClientHeader: the name":       func() { grpclimit.WithClientHeader("") },
		"WithBackend: the backend is nil":  func() { grpclimit.WithBackend(nil) },
		"WithPriority: the function":       func() { grpclimit.WithPriority(nil) },
		"Pace: the limiter is nil":         func() { grpclimit.Pace(nil) },
		"Pace: an option is nil":           func() { grpclimit.Pace(bucket, nil) },
		"WithMaxPause: -1ns is negative":   func() { grpclimit.WithMaxPause(-1) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.HasPrefix(got, "grpclimit: "+want) {
					t.Errorf("panic: %s", got)
				}
			}()
			f()
		})
	}
}

func TestBothEndsOfARangeAreAccepted(t *testing.T) {
	for _, o := range []grpclimit.Option{
		grpclimit.WithWait(0), grpclimit.WithWait(24 * time.Hour), grpclimit.WithIPv6Prefix(1), grpclimit.WithIPv6Prefix(128),
	} {
		c := serve(t, succeed, grpclimit.ByIP(limit.MustParse("1/s"), o).ServerOptions())
		_ = caller(unary).expect(t, c, answer{})
	}
}
