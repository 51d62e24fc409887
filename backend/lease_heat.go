package backend

import (
	"sync"
	"time"

	"github.com/weir/weir/limit"
)

// hotCalls is how many calls within one life make a key hot.
const hotCalls = 8

// A heatMap finds hot keys in a fixed amount of memory. Keys that share a slot
// vote each other down, so the busiest keeps it, and a flood of cold keys heats none.
type heatMap struct {
	mu    sync.Mutex
	slots [2048]heat
}

type heat struct {
	hash  uint64
	limit limit.Limit
	since int64
	calls int
}

// count notes a call. If that makes its key hot, it says since when it was counted.
func (m *heatMap) count(hash uint64, l limit.Limit, now int64, life time.Duration) (since int64, hot bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch slot := &m.slots[hash%uint64(len(m.slots))]; {
	case slot.calls == 0 || now < slot.since || now-slot.since >= int64(life):
		*slot = heat{hash, l, now, 1}
	case slot.hash != hash || slot.limit != l:
		slot.calls--
	case slot.calls+1 < hotCalls:
		slot.calls++
	default:
		slot.calls = 0
		return slot.since, true
	}
	return 0, false
}
