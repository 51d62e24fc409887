package sweep

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/weir/weir/clock"
)

// SweepsPerIdle is how many pauses between sweeps add up to the idle time at
// least. So a set can tell that a key is idle by counting, without a clock.
const SweepsPerIdle = 2

const (
	// minPause keeps a tiny idle time from occupying a core.
	minPause = time.Millisecond
	// sweepBatch is how many entries are swept before other goroutines get a turn.
	sweepBatch = 512

	// While nothing is used, the pause grows to a share of the time since the
	// last use, so that 50 years cost thousands of sweeps and not 50 million.
	// The share is (keys + sweepOverhead) / quietWork, and 1/minQuietSweeps at most:
	// the cheaper a sweep is, the more punctual it stays.
	quietWork      = 1 << 18
	sweepOverhead  = 64
	minQuietSweeps = 8
	maxQuiet       = 100 * 365 * 24 * time.Hour
)

// A schedule is the state of the one timer that a Keeper has while it has keys.
type schedule struct {
	// added is set while a sweep is sure to follow at the regular pause.
	added atomic.Bool

	mu       sync.Mutex
	pending  clock.Timer
	serial   uint64 // of the pending timer; one that was stopped too late has another
	pause    time.Duration
	quiet    time.Duration
	sweeping bool
}

// Added makes sure that a sweep will come. It costs one atomic load, except for
// the first key after each sweep.
func (k *Keeper[T]) Added() {
	s := &k.timer
	if s.added.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added.Store(true)
	if !s.sweeping && (s.pending == nil || s.pause > k.regularPause()) {
		k.arm(k.regularPause())
	}
}

func (k *Keeper[T]) regularPause() time.Duration {
	return max(minPause, (k.config.Idle-1)/SweepsPerIdle+1)
}

func (k *Keeper[T]) arm(pause time.Duration) {
	s := &k.timer
	if s.pending != nil {
		s.pending.Stop()
	}
	s.serial++
	serial, keeper := s.serial, weak.Make(k)
	s.pause = pause
	s.pending = k.config.Clock.AfterFunc(pause, func() {
		if k := keeper.Value(); k != nil && k.timer.begin(serial) {
			k.sweep()
		}
	})
}

func (s *schedule) begin(serial uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if serial != s.serial {
		return false
	}
	s.pending, s.sweeping = nil, true
	return true
}

func (k *Keeper[T]) sweep() {
	active := false
	defer func() { k.end(active) }()
	var entries []T
	for part := range k.keys.Parts() {
		entries = k.keys.Collect(part, entries[:0])
		for batch := range slices.Chunk(entries, sweepBatch) {
			active = k.keys.Expire(batch) || active
			if len(batch) == sweepBatch {
				runtime.Gosched()
			}
		}
	}
	k.hand.clear()
}

// end clears added before it reads the count, while an insert raises the count
// before it reads added. So one of the two arms the timer.
func (k *Keeper[T]) end(active bool) {
	s := &k.timer
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweeping = false
	if s.added.Swap(false) || active {
		s.quiet = 0
	} else {
		s.quiet = min(s.quiet+min(s.pause, maxQuiet), maxQuiet)
	}
	if n := k.Len(); n > 0 {
		sweeps := max(minQuietSweeps, quietWork/(n+sweepOverhead))
		k.arm(max(k.regularPause(), s.quiet/time.Duration(sweeps)))
	}
}
