package coalesce

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// An airport flies items whose letters are their lanes, and takes a second over each flight.
type airport struct {
	*Group[string]
	callers sync.WaitGroup
	mu      sync.Mutex
	flown   []string
}

func newAirport(maxWeight, maxLanes int) *airport {
	a := new(airport)
	a.Group = New(maxWeight, maxLanes, func(_ context.Context, calls []*Call[string]) {
		var items []string
		for _, c := range calls {
			if !c.Left() {
				items = append(items, c.Item)
			}
		}
		a.mu.Lock()
		a.flown = append(a.flown, strings.Join(items, " "))
		a.mu.Unlock()
		time.Sleep(time.Second)
	})
	return a
}

func (a *airport) send(ctx context.Context, items ...string) {
	for _, item := range items {
		a.callers.Go(func() { _ = a.Do(ctx, item, 1, strings.Split(item, "")...) })
		time.Sleep(time.Millisecond)
	}
}

func (a *airport) check(t *testing.T, want ...string) {
	t.Helper()
	a.callers.Wait()
	time.Sleep(time.Minute)
	synctest.Wait()
	if diff := cmp.Diff(want, a.flown); diff != "" || len(a.lanes) != 0 {
		t.Errorf("%d lanes are left; flights (-want +got):\n%s", len(a.lanes), diff)
	}
}

func TestCallsThatArriveDuringAFlightShareTheNext(t *testing.T) {
	for name, c := range map[string]struct{ send, want []string }{
		"one lane":            {[]string{"a", "a", "a"}, []string{"a", "a a"}},
		"lanes are apart":     {[]string{"a", "b", "a", "b", "a"}, []string{"a", "b", "a a", "b"}},
		"one shared lane":     {[]string{"ga", "gb", "gc", "c"}, []string{"ga", "gb gc c"}},
		"nobody is overtaken": {[]string{"a", "b", "ab", "a"}, []string{"a", "b", "ab a"}},
		"the most weight":     {[]string{"a", "a", "a", "a", "a"}, []string{"a", "a a a", "a"}},
		"the most lanes":      {[]string{"abcde", "ab", "ac", "ad"}, []string{"abcde", "ab ac", "ad"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := newAirport(3, 3)
				a.send(context.Background(), c.send...)
				a.check(t, c.want...)
			})
		})
	}
}

func TestACallerThatLeavesTheQueueIsNotFlownAndHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAirport(9, 9)
		ctx, cancel := context.WithCancel(t.Context())
		a.send(t.Context(), "a")
		a.send(ctx, "ab")
		a.send(t.Context(), "a", "b")
		cancel()
		a.send(ctx, "c")
		a.check(t, "a", "b", "a")
	})
}

func TestAFlightEndsWhenItsLastCallerLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		begin, ended := time.Now(), make(chan time.Duration, 3)
		g := New(9, 9, func(ctx context.Context, _ []*Call[int]) {
			<-ctx.Done()
			ended <- time.Since(begin)
			time.Sleep(time.Hour) // a driver that hangs
		})
		for _, timeout := range []time.Duration{time.Second, 2 * time.Second, 3 * time.Second} {
			go func() {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				if err := g.Do(ctx, 0, 1, "a"); !errors.Is(err, context.DeadlineExceeded) || time.Since(begin) != timeout {
					t.Errorf("Do = %v after %v, want a timeout after %v", err, time.Since(begin), timeout)
				}
			}()
			synctest.Wait()
		}
		if diff := cmp.Diff([]time.Duration{time.Second, 3 * time.Second}, []time.Duration{<-ended, <-ended}); diff != "" {
			t.Errorf("flights ended (-want +got):\n%s", diff)
		}
		time.Sleep(2 * time.Hour)
	})
}

func TestAPanicReachesTheCallerAndFreesTheLane(t *testing.T) {
	g := New(9, 9, func(_ context.Context, calls []*Call[string]) { panic(calls[0].Item) })
	for _, item := range []string{"first", "second"} {
		func() {
			defer func() {
				if got := recover(); got != item {
					t.Errorf("recovered %v, want %v", got, item)
				}
			}()
			_ = g.Do(t.Context(), item, 1, "a")
		}()
	}
}

func TestALaneHasOneFlightAtATimeAndKeepsItsOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lanes := rapid.SliceOf(rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 3, rapid.ID)).Draw(t, "lanes")
		gap := time.Duration(rapid.IntRange(1, 9).Draw(t, "gap"))
		rapid.SyncTest(t, func(t *rapid.T) {
			var mu sync.Mutex
			holder, order := map[string]*Call[int]{}, map[string][]int{}
			mark := func(calls []*Call[int], as *Call[int]) {
				mu.Lock()
				defer mu.Unlock()
				for _, c := range calls {
					for _, name := range lanes[c.Item] {
						if h := holder[name]; h != nil && h != calls[0] {
							t.Errorf("two flights hold lane %s", name)
						}
						if holder[name] = as; as != nil {
							order[name] = append(order[name], c.Item)
						}
					}
				}
			}
			g := New(5, 3, func(_ context.Context, calls []*Call[int]) {
				mark(calls, calls[0])
				time.Sleep(20 * time.Nanosecond)
				mark(calls, nil)
			})
			var callers sync.WaitGroup
			want := map[string][]int{}
			for i, names := range lanes {
				for _, name := range names {
					want[name] = append(want[name], i)
				}
				callers.Go(func() { _ = g.Do(t.Context(), i, 1, slices.Clone(names)...) })
				time.Sleep(gap)
			}
			callers.Wait()
			synctest.Wait()
			if diff := cmp.Diff(want, order); diff != "" || len(g.lanes) != 0 {
				t.Errorf("%d lanes are left; order (-want +got):\n%s", len(g.lanes), diff)
			}
		})
	})
}
