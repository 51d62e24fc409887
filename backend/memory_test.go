package backend_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

var memoryDaily = limit.Per(1, 24*time.Hour)

// A memoryRig is a Memory on a virtual clock.
type memoryRig struct {
	*backend.Memory
	clock *clock.Virtual
	t     testing.TB
}

func newMemoryRig(t testing.TB, opts ...backend.MemoryOption) memoryRig {
	c := clock.NewVirtual(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	return memoryRig{backend.NewMemory(append(opts, backend.WithClock(c))...), c, t}
}

func memoryCharges(l limit.Limit, keys ...string) (charges []backend.Charge) {
	for _, key := range keys {
		charges = append(charges, backend.Charge{Key: key, Limit: l, Cost: 1})
	}
	return charges
}

// passes reports whether all the charges fit.
func (r memoryRig) passes(charges ...backend.Charge) bool {
	decisions, err := r.TakeAll(context.Background(), charges)
	r.must(err)
	for _, d := range decisions {
		if !d.Allowed {
			return false
		}
	}
	return err == nil
}

func (r memoryRig) take(key string, l limit.Limit, cost int) limit.Decision {
	d, err := r.Take(context.Background(), key, l, cost)
	r.must(err)
	return d
}

func (r memoryRig) must(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Error(err)
	}
}

func (r memoryRig) wantLen(want int) {
	r.t.Helper()
	if got := r.Len(); got != want {
		r.t.Fatalf("Len() = %d, want %d", got, want)
	}
}

func ExampleMemory() {
	m := backend.NewMemory()
	for range 3 {
		d, _ := m.Take(context.Background(), "ada", limit.MustParse("1/hour burst 2"), 1)
		fmt.Println(d.Allowed, d.Remaining)
	}
	// Output:
	// true 1
	// true 0
	// false 0
}

func TestMemoryKeepsBudgetsApartByGroupKeyAndStrategy(t *testing.T) {
	long := strings.Repeat("x", backend.MaxKeyLen-1)
	distinct := []backend.Charge{
		{}, {Key: "a"}, {Group: "a"}, {Key: "a", Strategy: strategy.TokenBucket}, {Key: "a", Strategy: strategy.LeakyBucket},
		{Group: "ab", Key: "c"}, {Group: "a", Key: "bc"}, {Key: "abc"}, {Key: "\x02\x00\x00abc"},
		{Group: long + "1", Key: long + "2"}, {Group: long + "2", Key: long + "1"}, {Key: long + "1"},
	}
	// These make the shards resize, which hashes the names anew.
	for i := range 3000 {
		distinct = append(distinct, backend.Charge{Group: strconv.Itoa(i % 7), Key: "k" + strconv.Itoa(i)})
	}
	r := newMemoryRig(t)
	for _, want := range []bool{true, false} {
		for i, c := range distinct {
			c.Limit, c.Cost = memoryDaily, 1
			if r.passes(c) != want {
				t.Fatalf("charge %d: admitted is %v", i, !want)
			}
		}
	}
	if r.passes(backend.Charge{Key: "a", Group: "a", Strategy: strategy.FixedWindow, Limit: memoryDaily, Cost: 1}) {
		t.Error("spelling out the defaults named another budget")
	}
	r.clock.Advance(25 * time.Hour)
	r.wantLen(0)
}

func TestMemoryAppliesEachCallsOwnLimit(t *testing.T) {
	r := newMemoryRig(t)
	for count := 1; count < 300; count++ {
		l := limit.Per(count, time.Hour)
		got := []int{r.take("same", l, 1).Remaining, r.take(strconv.Itoa(count), l, 1).Remaining}
		if diff := cmp.Diff([]int{0, count - 1}, got); diff != "" {
			t.Fatalf("remaining under %v (-want +got):\n%s", l, diff)
		}
	}
}

func TestMemoryHoldsNothingForCallsThatSpendNothing(t *testing.T) {
	r := newMemoryRig(t)
	c := memoryCharges(memoryDaily, "a")[0]
	r.take("a", memoryDaily, 0)
	r.take("a", memoryDaily, 2)
	r.take("a", limit.Unlimited(), 1)
	r.passes(backend.Charge{Key: "a", Limit: memoryDaily, Cost: 1, Peek: true})
	r.passes(c, backend.Charge{Key: "b", Limit: memoryDaily, Cost: 2, BlockFor: time.Hour})
	r.must(r.Block(t.Context(), c, -time.Second))
	r.must(r.Reset(t.Context(), c))
	r.wantLen(0)
}

func TestMemorySettlesBlocksAndResets(t *testing.T) {
	r, ctx := newMemoryRig(t), t.Context()
	c := backend.Charge{Key: "a", Limit: limit.Per(10, time.Hour), Cost: 6}
	r.must(r.Settle(ctx, c, r.take(c.Key, c.Limit, c.Cost), 2))
	r.must(r.Block(ctx, c, 2*time.Hour))
	if d := r.take(c.Key, c.Limit, 1); d.Used != 2 || !d.Blocked || d.RetryAfter != 2*time.Hour {
		t.Errorf("got %+v, want 2 used and a block of 2h", d)
	}
	r.must(r.Reset(ctx, c))
	r.wantLen(0)
}

func TestMemorySpendsNothingOnABadCall(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for want, call := range map[error]struct {
		ctx  context.Context
		cost int
	}{context.Canceled: {ended, 1}, limit.ErrInvalidCost: {t.Context(), -5}} {
		r, c := newMemoryRig(t), backend.Charge{Key: "a", Limit: memoryDaily, Cost: call.cost}
		_, takeErr := r.Take(call.ctx, c.Key, c.Limit, c.Cost)
		_, batchErr := r.TakeAll(call.ctx, []backend.Charge{c})
		for i, err := range []error{
			takeErr, batchErr, r.Reset(call.ctx, c), r.Block(call.ctx, c, time.Hour),
			r.Settle(call.ctx, c, limit.Decision{Allowed: true}, 9),
		} {
			if !errors.Is(err, want) {
				t.Errorf("call %d failed with %v, want %v", i, err, want)
			}
		}
		r.wantLen(0)
	}
}

func TestMemoryBatchesInAnyOrderAreAtomic(t *testing.T) {
	r := newMemoryRig(t)
	keys := strings.Split("abcdefghijklabcdefghijkl", "")
	var passed atomic.Int32
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			for range 200 {
				if r.passes(memoryCharges(limit.Per(1000, time.Hour), keys[i:i+12]...)...) {
					passed.Add(1)
				}
			}
		})
	}
	wg.Wait()
	for _, key := range keys {
		if d := r.take(key, limit.Per(1000, time.Hour), 0); d.Used != 1000 || passed.Load() != 1000 {
			t.Fatalf("%d batches passed and key %s has %d used, want 1000", passed.Load(), key, d.Used)
		}
	}
}

func TestMemoryAllocatesOnlyABatchsResult(t *testing.T) {
	m, ctx, l := backend.NewMemory(), t.Context(), limit.MustParse("1/day burst 1000")
	charges := memoryCharges(l, strings.Split("abcdefghijkl", "")...)
	charges[0].Group = strings.Repeat("g", 200)
	got := []float64{
		testing.AllocsPerRun(50, func() { _, _ = m.Take(ctx, "held", l, 1) }),
		testing.AllocsPerRun(50, func() { _, _ = m.Take(ctx, "not held", l, 0) }),
		testing.AllocsPerRun(50, func() { _, _ = m.TakeAll(ctx, charges[:3]) }),
		testing.AllocsPerRun(50, func() { _, _ = m.TakeAll(ctx, charges) }),
	}
	if diff := cmp.Diff([]float64{0, 0, 1, 1}, got); diff != "" {
		t.Errorf("allocations (-want +got):\n%s", diff)
	}
}
