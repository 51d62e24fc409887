package txn

import (
	"context"
	"hash/maphash"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// The longest pause after a lost race doubles from firstPause, pauseDoublings times.
const (
	firstPause     = time.Millisecond
	pauseDoublings = 5
)

// conflicts tells a busy key from a silent store, for a caller who has run out
// of time. The difference matters: silence opens the breaker for all keys.
//
// It remembers, for each key, until when a lost race explains the wait. Keys
// share places by hash, so that it has a fixed size and nothing to clean up. A
// race that another key lost is still proof that the store answers.
type conflicts struct {
	start time.Time
	seed  maphash.Seed
	until [256]atomic.Int64 // since start
}

func newConflicts() *conflicts { return &conflicts{start: time.Now(), seed: maphash.MakeSeed()} }

// now is never 0, which is the time of a key that has had no conflict.
func (c *conflicts) now() time.Duration { return time.Since(c.start) + 1 }

func (c *conflicts) place(key string) *atomic.Int64 {
	return &c.until[maphash.String(c.seed, key)%uint64(len(c.until))]
}

// note records that keys lost a race, and will not be tried again for pause.
func (c *conflicts) note(keys []string, pause time.Duration) {
	until := c.now() + pause
	for _, key := range keys {
		c.place(key).Store(int64(until))
	}
}

// backOff notes a lost race, and pauses for a random time that grows with the
// number of earlier losses.
func (c *conflicts) backOff(ctx context.Context, keys []string, losses int) error {
	pause := rand.N(firstPause << min(losses, pauseDoublings))
	c.note(keys, pause)
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err()
}

// delayed returns a key that was still losing races in the second half of the
// time since arrived. A store that was silent for longer than that is to blame.
func (c *conflicts) delayed(keys []string, arrived time.Duration) (string, bool) {
	halfway := arrived + (c.now()-arrived)/2
	for _, key := range keys {
		if time.Duration(c.place(key).Load()) > halfway {
			return key, true
		}
	}
	return "", false
}
