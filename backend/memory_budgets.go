package backend

import (
	"context"
	"hash/maphash"
	"math"
	"sync/atomic"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/nanotime"
	"github.com/weir/weir/internal/sweep"
	"github.com/weir/weir/internal/table"
)

// memoryBudgets is the set of a Memory's entries. A budget is read, changed and
// evicted only under its shard's lock, by a clock read under that lock, so no
// charge can land on an evicted one.
type memoryBudgets struct {
	seed    maphash.Seed
	table   *table.Table[memoryEntry]
	keeper  *sweep.Keeper[*memoryEntry]
	recency *sweep.Recency
	clock   nanotime.Clock
	idle    time.Duration

	// evicted is the latest time at which a budget was dropped for being at rest.
	evicted atomic.Int64
}

func (s *memoryBudgets) init(c sweep.Config) {
	s.seed = maphash.MakeSeed()
	s.table = table.New(s.hash)
	s.keeper = sweep.New(s, c)
	s.recency = sweep.NewRecency(c)
	s.clock, s.idle = nanotime.Of(c.Clock), c.Idle
	s.evicted.Store(math.MinInt64)
}

func (s *memoryBudgets) hash(e *memoryEntry) uint64 { return maphash.String(s.seed, e.name()) }

func (s *memoryBudgets) lock(h uint64) *table.Shard[memoryEntry] {
	shard := s.table.Shard(h)
	shard.Lock()
	return shard
}

// find, insert and remove need the lock of the shard for h.

func (s *memoryBudgets) find(h uint64, c *Charge) *memoryEntry {
	e := s.table.Shard(h).Find(h, func(e *memoryEntry) bool { return e.is(c) })
	if e != nil && !c.Peek {
		s.recency.Touch(&e.rank)
	}
	return e
}

// insert adds an entry whose place is reserved.
func (s *memoryBudgets) insert(h uint64, e *memoryEntry) {
	s.recency.Promote(&e.rank)
	s.table.Shard(h).Insert(h, e)
	s.keeper.Added()
}

func (s *memoryBudgets) remove(h uint64, e *memoryEntry) {
	if s.table.Shard(h).Delete(h, e) {
		s.keeper.Release()
	}
}

// unused returns the budget of a key that has no entry. The key may have had one
// that came to rest in a future from which the clock has stepped back, so its
// time starts no earlier than that: else the span would refill it twice.
func (s *memoryBudgets) unused(r *engine.Rule, now int64) engine.Budget {
	if evicted := s.evicted.Load(); evicted > now && r.Meters() && s.clock.Clock != clock.System() {
		return engine.Budget{State: engine.State{At: evicted}, Rule: r}
	}
	return engine.Budget{State: engine.State{At: now}}
}

func (s *memoryBudgets) Parts() int { return table.Shards }

func (s *memoryBudgets) Collect(part int, buf []*memoryEntry) []*memoryEntry {
	for e := range s.table[part].All() {
		buf = append(buf, e)
	}
	return buf
}

func (s *memoryBudgets) Expire(entries []*memoryEntry) (active bool) {
	defer s.lock(s.hash(entries[0])).Unlock()
	now := s.clock.Nanos()
	for _, e := range entries {
		if engine.Between(e.At, now) < int64(s.idle) {
			active = true
		} else {
			s.removeAtRest(e, now)
		}
	}
	return active
}

func (s *memoryBudgets) DropAtRest(_ context.Context, e *memoryEntry) (gone bool, unused int64) {
	h := s.hash(e)
	shard := s.lock(h)
	defer shard.Unlock()
	gone = s.removeAtRest(e, s.clock.Nanos()) || shard.Find(h, func(other *memoryEntry) bool { return other == e }) == nil
	return gone, s.recency.Unused(&e.rank)
}

func (s *memoryBudgets) Forget(e *memoryEntry) {
	h := s.hash(e)
	defer s.lock(h).Unlock()
	s.remove(h, e)
}

func (s *memoryBudgets) removeAtRest(e *memoryEntry, now int64) bool {
	if e.RestAfter(now) > 0 {
		return false
	}
	for latest := s.evicted.Load(); latest < now; latest = s.evicted.Load() {
		s.evicted.CompareAndSwap(latest, now)
	}
	s.remove(s.hash(e), e)
	return true
}
