package main

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// load has goroutines call d for one turn, and returns how many calls were
// granted, and how long that took. It is an error if over 1% were not.
func (r run) load(goroutines int, d func(goroutine int) decide) (granted int64, took time.Duration, err error) {
	var (
		wg          sync.WaitGroup
		stop        atomic.Bool
		yes, missed atomic.Int64
	)
	start := time.Now()
	for g := range goroutines {
		wg.Go(func() {
			var calls, passed int64
			call, n := d(g), uint32(start.UnixNano())+uint32(g)*0x9e3779b9|1
			for ; calls == 0 || !stop.Load(); calls++ {
				n ^= n << 13 // xorshift, which costs less than math/rand
				n ^= n >> 17
				n ^= n << 5
				if call(n) {
					passed++
				}
			}
			yes.Add(passed)
			missed.Add(calls - passed)
		})
	}
	time.Sleep(r.turn)
	stop.Store(true)
	wg.Wait()
	return yes.Load(), time.Since(start), mostlyGranted(yes.Load(), missed.Load())
}

func mostlyGranted(granted, missed int64) error {
	if missed*100 > granted {
		return fmt.Errorf("%d calls were granted, and %d were not", granted, missed)
	}
	return nil
}

// speed reads the wall time for each granted decision, in units, after one call
// for each of keys.
func (r run) speed(goroutines, keys int, unit time.Duration) gauge {
	return func(start func() decide) func() (float64, error) {
		d := start()
		touch(d, keys, goroutines)
		return func() (float64, error) {
			granted, took, err := r.load(goroutines, func(int) decide { return d })
			return float64(took) / float64(unit) / float64(granted), err
		}
	}
}

// warm is g for a process that has just started. Its first calls are slower, because
// the system has yet to give it the pages of its heap, so they are made beforehand.
func (r run) warm(g gauge) gauge {
	return func(start func() decide) func() (float64, error) {
		d := start()
		touch(d, 10_000/r.shrink, crowd)
		return g(func() decide { return d })
	}
}

// tail reads the 99th percentile of a call's time, in units. Each goroutine calls
// again as soon as it is answered.
func (r run) tail(goroutines, keys int, unit time.Duration) gauge {
	return func(start func() decide) func() (float64, error) {
		d := start()
		touch(d, keys, 1)
		return func() (float64, error) {
			times := make([][]float64, goroutines)
			_, _, err := r.load(goroutines, func(g int) decide { return timed(d, &times[g], unit) })
			return quantile(slices.Concat(times...), 0.99), err
		}
	}
}

func timed(d decide, times *[]float64, unit time.Duration) decide {
	base := time.Now()
	return func(n uint32) bool {
		begin := time.Since(base)
		ok := d(n)
		*times = append(*times, float64(time.Since(base)-begin)/float64(unit))
		return ok
	}
}

// size reads the growth of the live heap for each of keys.
func size(keys int) gauge {
	return func(start func() decide) func() (float64, error) {
		return func() (float64, error) {
			d := start()
			before := liveHeap()
			granted := touch(d, keys, 1)
			after := liveHeap()
			runtime.KeepAlive(d)
			if granted != keys {
				return 0, fmt.Errorf("%d of %d keys were granted", granted, keys)
			}
			return (after - before) / float64(keys), nil
		}
	}
}

func liveHeap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// touch makes one call for each of keys, and returns how many were granted. It shares
// the calls among goroutines, since a store is slow for one.
func touch(d decide, keys, goroutines int) int {
	var (
		wg      sync.WaitGroup
		granted atomic.Int64
	)
	for g := range goroutines {
		wg.Go(func() {
			for n := g; n < keys; n += goroutines {
				if d(uint32(n)) {
					granted.Add(1)
				}
			}
		})
	}
	wg.Wait()
	return int(granted.Load())
}
