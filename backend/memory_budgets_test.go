package backend_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

func TestMemoryGivesItsHeapBackOnceKeysAreAtRest(t *testing.T) {
	r, before := newMemoryRig(t), liveHeap()
	for _, key := range memoryKeys(50_000) {
		r.take(key, limit.Per(10, time.Minute), 1)
	}
	full := liveHeap() - before
	r.clock.Advance(time.Hour)
	if left := liveHeap() - before; left > full/10 {
		t.Errorf("%v of %v bytes are left", left, full)
	}
	r.wantLen(0)
}

func TestMemoryThatEvictsDecidesAsOneThatNeverDoes(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		evicting := newMemoryRig(t, backend.WithIdle(time.Second), backend.WithMaxKeys(3))
		kept := newMemoryRig(t, backend.WithIdle(1000*time.Hour))
		s := strategy.Strategy(rapid.IntRange(int(strategy.TokenBucket), int(strategy.SlidingLog)).Draw(rt, "strategy"))
		span := rapid.Map(rapid.IntRange(0, 50), func(n int) time.Duration { return time.Duration(n) * time.Second / 10 })
		charge := rapid.Custom(func(t *rapid.T) backend.Charge {
			return backend.Charge{
				Key: rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "key"), Strategy: s,
				Limit: rapid.SampledFrom([]limit.Limit{limit.Per(3, 2*time.Second), limit.Per(5, 7*time.Second)}).Draw(t, "limit"),
				Cost:  rapid.IntRange(0, 3).Draw(t, "cost"), BlockFor: span.Draw(t, "block"), DryRun: rapid.Bool().Draw(t, "dry"),
			}
		})
		rt.Repeat(map[string]func(*rapid.T){
			"advance": func(t *rapid.T) {
				d := span.Draw(t, "span")
				evicting.clock.Advance(d)
				kept.clock.Advance(d)
			},
			"take": func(t *rapid.T) {
				charges := rapid.SliceOfNDistinct(charge, 0, 3, func(c backend.Charge) string { return c.Key }).Draw(t, "charges")
				got, err := evicting.TakeAll(context.Background(), charges)
				if errors.Is(err, keyed.ErrFull) {
					return
				}
				want, _ := kept.TakeAll(context.Background(), charges)
				if diff := cmp.Diff(want, got); diff != "" || err != nil {
					t.Fatalf("error %v, decisions (-kept +evicting):\n%s", err, diff)
				}
			},
		})
	})
}

func TestMemoryDropsABudgetOnceIdleAndAtRest(t *testing.T) {
	r := newMemoryRig(t)
	r.take("brief", limit.Per(1, time.Second), 1)
	r.take("long", limit.Per(1, time.Hour), 1)
	r.must(r.Block(t.Context(), backend.Charge{Key: "blocked"}, 2*time.Hour))
	for i, span := range []time.Duration{time.Minute - 1, 59 * time.Minute, time.Hour, time.Minute} {
		r.clock.Advance(span)
		r.wantLen(3 - i)
	}
}

func TestMemoryMintsNothingWhenTheClockStepsBackPastAnEviction(t *testing.T) {
	r, l := newMemoryRig(t), limit.MustParse("1/min burst 1")
	r.take("a", l, 1)
	r.clock.Advance(time.Minute)
	r.wantLen(0)
	r.clock.Advance(-time.Minute)
	first := r.take("a", l, 1)
	r.clock.Advance(time.Minute)
	if first.Allowed && r.take("a", l, 1).Allowed {
		t.Error("3 admitted within one minute")
	}
}

func TestMemoryWhenFullFailsAndChangesNothing(t *testing.T) {
	r, l := newMemoryRig(t, backend.WithMaxKeys(3)), limit.Per(5, time.Hour)
	r.take("a", l, 1)
	r.take("brief", limit.Per(1, time.Second), 1)
	_, err := r.TakeAll(t.Context(), memoryCharges(l, "a", "b", "c"))
	if !errors.Is(err, keyed.ErrFull) || r.take("a", l, 0).Used != 1 {
		t.Errorf("a batch that needs 2 of 1 places failed with %v, or spent", err)
	}
	r.wantLen(2)
	r.take("b", l, 1)
	if d, err := r.Take(t.Context(), "c", l, 1); !errors.Is(err, keyed.ErrFull) || d.Allowed {
		t.Errorf("Take = %+v, %v, want ErrFull", d, err)
	}
	r.clock.Advance(time.Second)
	if !r.passes(memoryCharges(l, "a", "b", "c")...) {
		t.Error("a budget at rest did not make room")
	}
}

func TestMemoryHoldsItsMaximumExactlyUnderRaces(t *testing.T) {
	for range 30 {
		r := newMemoryRig(t, backend.WithMaxKeys(10))
		var admitted atomic.Int32
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				for key := range 20 {
					if d, _ := r.Take(t.Context(), strconv.Itoa(key), limit.Per(100, time.Hour), 1); d.Allowed {
						admitted.Add(1)
					}
				}
			})
		}
		wg.Wait()
		if r.wantLen(10); admitted.Load() != 80 {
			t.Fatalf("%d admitted, want 80", admitted.Load())
		}
	}
}

func TestMemoryDoesNotForgetAKeyThatKeepsBeingRefused(t *testing.T) {
	r := newMemoryRig(t, backend.WithMaxKeys(100), backend.ForgetWhenFull())
	r.take("hot", memoryDaily, 1)
	for key := range 3000 {
		if !r.take(strconv.Itoa(key), memoryDaily, 1).Allowed || r.take("hot", memoryDaily, 1).Allowed {
			t.Fatalf("new key %d was refused, or freed the hot one", key)
		}
	}
	r.wantLen(100)
}

func TestMemoryForgetsNothingOfABatchNorForOneThatCannotFit(t *testing.T) {
	r, l := newMemoryRig(t, backend.WithMaxKeys(3), backend.ForgetWhenFull()), limit.Per(5, time.Hour)
	r.passes(memoryCharges(l, "a", "b", "c")...)
	if _, err := r.TakeAll(t.Context(), memoryCharges(l, "a", "x", "y", "z")); !errors.Is(err, keyed.ErrFull) {
		t.Errorf("4 budgets in 3 places: %v, want ErrFull", err)
	}
	r.wantLen(3)
	// A peek is no use, so a stays the longest unused.
	r.take("b", l, 1)
	r.take("c", l, 1)
	r.passes(append(memoryCharges(l, "x"), backend.Charge{Key: "a", Limit: l, Peek: true})...)
	got := map[string]int{}
	for _, key := range []string{"a", "b", "c", "x"} {
		got[key] = r.take(key, l, 0).Used
	}
	if diff := cmp.Diff(map[string]int{"a": 1, "b": 0, "c": 2, "x": 1}, got); diff != "" {
		t.Errorf("used (-want +got):\n%s", diff)
	}
}

func TestMemoryPanicsOnABadOption(t *testing.T) {
	for want, opt := range map[string]backend.MemoryOption{
		"backend: WithClock(nil)": backend.WithClock(nil),
		"backend: WithIdle(0s)":   backend.WithIdle(0),
		"backend: WithMaxKeys(0)": backend.WithMaxKeys(0),
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.HasPrefix(got, want) {
					t.Errorf("panic %q, want %q", got, want)
				}
			}()
			backend.NewMemory(opt)
		}()
	}
}

func TestMemoryThatIsAbandonedIsCollected(t *testing.T) {
	r := newMemoryRig(t)
	r.take("a", memoryDaily, 1)
	c, abandoned := r.clock, weak.Make(r.Memory)
	runtime.GC()
	if abandoned.Value() != nil {
		t.Error("its timer keeps it reachable")
	}
	c.Advance(time.Hour)
}
