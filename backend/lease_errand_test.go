package backend

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAnErrandToMemoryHasNoTimeout(t *testing.T) {
	c, err := NewClient(NewMemory(), WithLeases(time.Second))
	if err != nil {
		t.Fatal(err)
	}
	e := c.leases.newErrand(context.Background())
	defer e.end()
	_, bounded := e.bounded().Deadline()
	expect(t, "bounded", bounded, false)
}

func TestTheEndOfAnErrandFreesTheTimerOfEveryStep(t *testing.T) {
	e := errand{caller: t.Context(), arrived: time.Now(), timeout: time.Hour}
	first, second := e.bounded(), e.bounded()
	e.end()
	expect(t, "ended", []bool{first.Err() != nil, second.Err() != nil}, []bool{true, true})
}

func TestOnlyAnErrandsOwnTimeoutCallsForTheFallback(t *testing.T) {
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		caller, step context.Context
		err          error
		want         bool
	}{
		"the timeout":        {t.Context(), over, context.DeadlineExceeded, true},
		"the caller's error": {t.Context(), over, ErrContention, false},
		"with time left":     {t.Context(), t.Context(), context.DeadlineExceeded, false},
		"the caller left":    {over, over, context.Canceled, false},
	} {
		e := errand{caller: c.caller, ctx: c.step}
		expect(t, name, errors.Is(e.explain(c.err), ErrUnavailable), c.want)
	}
}
