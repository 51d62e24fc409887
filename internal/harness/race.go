package harness

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Race calls f(0) to f(n-1) at once, and returns when all have.
func (t *Trace) Race(n int, f func(i int)) {
	var wg sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		wg.Go(func() {
			<-start
			t.Guard(func() { f(i) })
		})
	}
	close(start)
	wg.Wait()
}

// A Hammer looks for updates lost in a gap of a few instructions, which takes
// two calls that really run side by side. A busy machine may not grant that for
// a long while, so a Hammer goes on until it has seen it. The zero Hammer is ready.
type Hammer struct {
	spent    time.Duration
	calls    int64
	overlaps int64 // calls during which another one ended
	hopeless bool  // there is too little budget for a race
}

// More reports whether another round is worth its time.
func (h *Hammer) More() bool {
	const enough, brief, longest = 3000, 100 * time.Millisecond, 2 * time.Second
	patience := longest
	// Calls to a store overlap nearly always, and on one processor nearly never.
	if 4*h.overlaps > h.calls || runtime.GOMAXPROCS(0) == 1 {
		patience = brief
	}
	return !h.hopeless && h.overlaps < enough && h.spent < patience
}

// Round has several goroutines call admit for a moment of real time, until each
// is refused or has had its share of room. It returns how many calls were admitted.
func (h *Hammer) Round(t *Trace, room int, admit func() bool) int {
	const racers, length = 8, 30 * time.Millisecond
	var passed, overlaps atomic.Int64
	var over atomic.Bool
	begun := time.Now()
	defer time.AfterFunc(length, func() { over.Store(true) }).Stop()
	t.Race(racers, func(int) {
		for n := 0; n <= room/racers && (n < 3 || !over.Load()); n++ {
			before := passed.Load()
			if !admit() {
				return
			}
			if passed.Add(1) != before+1 {
				overlaps.Add(1)
			}
		}
	})
	h.spent += time.Since(begun)
	h.calls += passed.Load()
	h.overlaps += overlaps.Load()
	h.hopeless = passed.Load() < 3*racers
	return int(passed.Load())
}
