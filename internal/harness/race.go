package harness

import (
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

// hammerTime spans many of the scheduler's time slices. On a busy machine no two
// goroutines need ever run side by side, and then only the end of a slice puts
// one call in the middle of another.
const hammerTime = 120 * time.Millisecond

// Hammer has several goroutines call admit for a moment of real time, until each
// is refused or has had its share of room. It returns how many calls were admitted.
func (t *Trace) Hammer(room int, admit func() bool) int {
	const racers = 8
	var passed atomic.Int64
	var over atomic.Bool
	defer time.AfterFunc(hammerTime, func() { over.Store(true) }).Stop()
	t.Race(racers, func(int) {
		for n := 0; n <= room/racers && (n < 3 || !over.Load()) && admit(); n++ {
			passed.Add(1)
		}
	})
	return int(passed.Load())
}
