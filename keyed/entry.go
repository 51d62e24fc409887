package keyed

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/sweep"
	"github.com/weir/weir/limit"
)

// An Entry is what a [Storage] holds for a key. It is opaque, and only a
// [Manager] makes one.
type Entry struct {
	// Eviction is safe because of state alone. A call adds itself to it before
	// it touches the limiter, backs off if it finds the entry dead, and on
	// leaving raises the number of uses. An evictor reads a state with no calls,
	// asks the limiter whether it is at rest, and swaps that very state for a
	// dead one. The swap succeeds only if no call is in progress and none has
	// ended since the read, so the answer is still true and stays true.
	state   atomic.Uint64
	limiter limit.Limiter // set once, before building is cleared
	seen    uint32        // the sweep's own: uses<<sweepBits | sweeps that saw that many
	rank    sweep.Rank
}

// The parts of Entry.state.
const (
	oneCall  = 1
	calls    = 1<<28 - 1
	dead     = 1 << 28 // evicted or removed, though perhaps still in the index
	building = 1 << 29 // the factory is running
	awaited  = 1 << 30 // someone waits for the factory
	lent     = 1 << 31 // Get handed the limiter out, and it has not been idle since
	oneUse   = 1 << 32 // the uses wrap around
)

const (
	sweepBits = 2
	sweepMask = 1<<sweepBits - 1
)

// enter starts a call, and reports whether the limiter is ready for it. Either
// way, leave must follow.
func (e *Entry) enter() bool { return e.state.Add(oneCall)&(dead|building) == 0 }

func (e *Entry) leave() { e.state.Add(oneUse - oneCall) }

// kill marks the entry dead if its state is still the one given.
func (e *Entry) kill(state uint64) bool { return e.state.CompareAndSwap(state, state|dead) }

// age records a sweep that read state. The entry is used if a call has ended
// since the sweep before, and idle if none has for the whole idle time.
func (e *Entry) age(state uint64) (used, idle bool) {
	uses := uint32(state/oneUse) << sweepBits
	if used = uses != e.seen&^sweepMask; used || state&calls != 0 {
		e.seen = uses
	} else if e.seen&sweepMask < sweep.SweepsPerIdle {
		e.seen++
	}
	return used, e.seen&sweepMask == sweep.SweepsPerIdle
}

// builds maps an *Entry that is awaited to a channel that closes when it is
// built. It lives outside the entries since few of them ever need one.
var builds sync.Map

// built ends the building, and wakes whoever waits for that.
func (e *Entry) built() {
	if e.state.And(^uint64(building))&awaited != 0 {
		e.wake()
	}
}

// await waits until the entry is built, and reports whether it is alive.
func (e *Entry) await(ctx context.Context) (alive bool, err error) {
	done, _ := builds.LoadOrStore(e, make(chan struct{}))
	if e.state.Or(awaited)&building == 0 {
		e.wake()
	}
	select {
	case <-done.(chan struct{}):
		return e.state.Load()&dead == 0, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (e *Entry) wake() {
	if done, ok := builds.LoadAndDelete(e); ok {
		close(done.(chan struct{}))
	}
}
