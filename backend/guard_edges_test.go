package backend

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/breaker"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/internal/coalesce"
	"github.com/weir/weir/limit"
)

func TestOnlyAMarkedTypeOfThisModuleIsTrustedToReturn(t *testing.T) {
	type unmarked struct{ Backend }
	type bundled struct {
		Backend
		coalesce.Promptness
	}
	embedding := &struct{ *bundled }{new(bundled)}
	expect(t, "prompt", []bool{isPrompt(new(bundled)), isPrompt(new(unmarked)), isPrompt(embedding)}, []bool{true, false, false})
}

func TestACanceledContextStaysCanceledPastItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		cancel()
		time.Sleep(time.Minute)
		expect(t, "canceled", errors.Is(ended(ctx), context.Canceled), true)
	})
}

func TestObserversHearFromOneCallAtATimeAndOnlyOfAChange(t *testing.T) {
	heard := 0
	g := &guard{breaker: breaker.New(), onDegraded: []func(bool, error){func(bool, error) { heard++ }}}
	g.announceOnce()
	expect(t, "heard with no change", heard, 0)

	g.announced.Store(true)
	g.announcing.Store(true)
	g.announce()
	expect(t, "heard while another announces", heard, 0)

	g.announcing.Store(false)
	g.announce()
	expect(t, "heard afterwards", heard, 1)
}

func TestAFallbackWithNoRoomRefusesForNow(t *testing.T) {
	still := clock.NewVirtual(time.Unix(0, 0))
	f := &fallbackStore{memory: NewMemory(WithClock(still), WithMaxKeys(1)), clock: still}
	got := f.takeAll([]Charge{{Key: "a", Limit: tenASecond, Cost: 1}, {Key: "b", Limit: tenASecond, Cost: 1}})
	want := limit.Decision{Degraded: true, RetryAfter: outageRetry, At: still.Now(), Limit: tenASecond}
	expect(t, "decisions", got, []limit.Decision{want, want})
}
