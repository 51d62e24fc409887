package backend_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
)

func memoryKeys(n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = "user:" + strconv.Itoa(i)
	}
	return keys
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkMemoryTake(b *testing.B) {
	m, ctx, keys := backend.NewMemory(), b.Context(), memoryKeys(1000)
	l := limit.Per(1_000_000, time.Second)
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			_, _ = m.Take(ctx, keys[rand.IntN(len(keys))], l, 1)
		}
	})
}

func BenchmarkMemoryTakeAllOfThree(b *testing.B) {
	m, ctx := backend.NewMemory(), b.Context()
	charges := memoryCharges(limit.Per(100_000_000, time.Second), memoryKeys(3)...)
	for i := range charges {
		charges[i].Group = "tenant"
	}
	b.ReportAllocs()
	for b.Loop() {
		_, _ = m.TakeAll(ctx, charges)
	}
}

// The keys' own bytes are not counted.
func BenchmarkMemoryKeysUsedOnce(b *testing.B) {
	for _, n := range []int{1_000_000, 5_000_000} {
		b.Run(fmt.Sprint(n, " keys"), func(b *testing.B) {
			keys, l := memoryKeys(n), limit.Per(10, time.Minute)
			for b.Loop() {
				before := liveHeap()
				r := newMemoryRig(b)
				for _, key := range keys {
					r.take(key, l, 1)
				}
				b.ReportMetric((liveHeap()-before)/float64(n), "B/key")
				r.clock.Advance(2 * time.Minute)
				b.ReportMetric(liveHeap()-before, "B-left")
				r.wantLen(0)
			}
		})
	}
}
