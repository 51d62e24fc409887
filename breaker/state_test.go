package breaker_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/breaker"
)

func TestAnObserverMayCallTheBreaker(t *testing.T) {
	var b *breaker.Breaker
	var got []string
	b = breaker.New(breaker.WithThreshold(1), breaker.WithCooldown(0), breaker.OnChange(func(from, to breaker.State) {
		if to == breaker.Open {
			wantDo(t, b, succeed, nil)
		}
		got = append(got, fmt.Sprint(from, " to ", to))
	}))
	wantDo(t, b, fail, errDown)
	if diff := cmp.Diff([]string{"closed to open", "open to half-open", "half-open to closed"}, got); diff != "" {
		t.Errorf("changes (-want +got):\n%s", diff)
	}
}

func TestRacingChangesAreReportedOnceAndInOrder(t *testing.T) {
	last := breaker.Closed // unguarded, so the race detector sees observers that overlap
	changes := 0
	b := breaker.New(breaker.WithThreshold(1), breaker.WithCooldown(0), breaker.OnChange(func(from, to breaker.State) {
		runtime.Gosched()
		if from != last || from == to {
			t.Errorf("%v to %v was reported in state %v", from, to, last)
		}
		last = to
		changes++
	}))
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			for range 500 {
				_, _ = b.Do(t.Context(), fail), b.Do(t.Context(), succeed)
			}
		})
	}
	racers.Wait()
	if state := b.State(); state != last || changes == 0 {
		t.Errorf("state is %v, but %d changes ended in %v", state, changes, last)
	}
}

func TestAnObserverThatPanicsDoesNotJamTheBreaker(t *testing.T) {
	var got []breaker.State
	b := breaker.New(
		breaker.WithThreshold(1),
		breaker.WithCooldown(0),
		breaker.OnChange(nil),
		breaker.OnChange(func(_, to breaker.State) { got = append(got, to) }),
		breaker.OnChange(func(_, to breaker.State) {
			if to == breaker.HalfOpen {
				panic("boom")
			}
		}),
	)
	wantDo(t, b, fail, errDown)
	wantPanic(t, "boom", func() { _ = b.Do(t.Context(), succeed) })
	wantDo(t, b, succeed, nil)
	if diff := cmp.Diff([]breaker.State{breaker.Open, breaker.HalfOpen, breaker.Closed}, got); diff != "" {
		t.Errorf("changes (-want +got):\n%s", diff)
	}
}

func TestAnUnknownStatePrintsItsNumber(t *testing.T) {
	if diff := cmp.Diff("State(7)", breaker.State(7).String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
