package sweep

import (
	"context"
	"sync"
	"time"
)

// Only a look at every key proves that none is at rest, and a flood of new keys
// cannot have that each. So a search has a few looks free, and pays for more with
// credit that time earns. An occasional search sees every key; those of a flood
// see a few each, and carry on where the last one stopped.
const (
	freeLooks   = 16
	timePerLook = 10 * time.Microsecond
	minCredit   = 1 << 16

	// victimLooks are free until a key is seen that may be forgotten. They
	// outnumber the keys that a batch spares.
	victimLooks = 256

	// maxSearch bounds a caller's delay, when keys are many or slow to answer.
	maxSearch = 50 * time.Millisecond
)

// A hand goes round the entries, as a clock's does.
type hand[T any] struct {
	mu     sync.Mutex
	part   int
	queue  []T // what is left of the last part collected
	credit int64
	earned time.Time

	// forgetting lets racers for one new key push out one old key between them.
	forgetting sync.Mutex
}

// MakeRoom drops keys until insert succeeds, and reports whether it did. insert
// is the caller's whole attempt, and fails only if Reserve does. Keys at rest go
// first. Then, if the Config says to forget, goes the longest unused of those
// looked at, except any that spare (which may be nil) accepts.
//
// The caller holds no lock of the set, and none is held around DropAtRest.
func (k *Keeper[T]) MakeRoom(ctx context.Context, insert func() bool, spare func(T) bool) bool {
	for {
		dropped, oldest, found := k.search(ctx, spare)
		if found && k.config.Forget && ctx.Err() == nil {
			if k.forget(oldest, insert) {
				return true
			}
		} else if ok := insert(); ok || !dropped {
			return ok
		}
	}
}

func (k *Keeper[T]) forget(entry T, insert func() bool) bool {
	k.hand.forgetting.Lock()
	defer k.hand.forgetting.Unlock()
	if insert() {
		return true
	}
	k.keys.Forget(entry)
	return insert()
}

// search drops one key at rest, or else finds the longest unused that it saw.
func (k *Keeper[T]) search(ctx context.Context, spare func(T) bool) (dropped bool, oldest T, found bool) {
	start := k.config.Clock.Now()
	longest := int64(-1)
	for look := range k.earn(start) {
		free := look < freeLooks || k.config.Forget && !found && look < victimLooks
		if ctx.Err() != nil || !free && look%freeLooks == 0 && k.config.Clock.Now().Sub(start) > maxSearch {
			break
		}
		entry, ok := k.next(free)
		if !ok {
			break
		}
		dropped, unused := k.keys.DropAtRest(ctx, entry)
		if dropped {
			return true, oldest, false
		}
		if unused > longest && (spare == nil || !spare(entry)) {
			oldest, longest, found = entry, unused, true
		}
	}
	return false, oldest, found
}

func (k *Keeper[T]) maxCredit() int64 { return 2 * max(minCredit, min(int64(k.config.MaxKeys), 1<<40)) }

// earn adds the credit for the time until now, and returns how many looks take
// the hand past every key.
func (k *Keeper[T]) earn(now time.Time) int {
	h := &k.hand
	h.mu.Lock()
	defer h.mu.Unlock()
	if looks := int64(now.Sub(h.earned) / timePerLook); looks != 0 {
		h.credit = min(h.credit+max(0, looks), k.maxCredit())
		h.earned = now
	}
	return len(h.queue) + k.Len()
}

func (k *Keeper[T]) next(free bool) (entry T, ok bool) {
	h := &k.hand
	h.mu.Lock()
	defer h.mu.Unlock()
	if !free {
		if h.credit == 0 {
			return entry, false
		}
		h.credit--
	}
	for parts := k.keys.Parts(); len(h.queue) == 0; parts-- {
		if parts == 0 {
			return entry, false
		}
		h.part = (h.part + 1) % k.keys.Parts()
		h.queue = k.keys.Collect(h.part, h.queue)
	}
	last := len(h.queue) - 1
	entry, h.queue[last] = h.queue[last], entry
	h.queue = h.queue[:last]
	return entry, true
}

// clear lets go of entries that a sweep may have dropped.
func (h *hand[T]) clear() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.queue = nil
}
