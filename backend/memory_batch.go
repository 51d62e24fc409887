package backend

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
)

// A memorySlot is what a batch knows of one of its charges.
type memorySlot struct {
	hash  uint64
	rule  *engine.Rule
	entry *memoryEntry // nil if the budget is not held
	added *memoryEntry // to be inserted
}

// TakeAll implements [Batcher], as one atomic step whatever the groups. For
// budgets that are held it allocates only the result.
func (m *Memory) TakeAll(ctx context.Context, charges []Charge) ([]limit.Decision, error) {
	if err := cmp.Or(Validate(charges...), ctx.Err()); err != nil {
		return nil, err
	}
	// Both are on the stack, and most batches need not clear the large one.
	var slots []memorySlot
	if len(charges) <= 8 {
		slots = make([]memorySlot, len(charges), 8)
	} else {
		slots = make([]memorySlot, len(charges), MaxBatch)
	}
	decisions := make([]limit.Decision, len(charges))
	done, places := m.tryAll(charges, slots, decisions)
	if !done && places <= m.maxKeys {
		retry := func() bool {
			done, _ := m.tryAll(charges, slots, decisions)
			return done
		}
		done = m.budgets.keeper.MakeRoom(ctx, retry, func(e *memoryEntry) bool {
			return slices.ContainsFunc(slots, func(slot memorySlot) bool { return slot.entry == e })
		})
	}
	if !done {
		return nil, cmp.Or(ctx.Err(), keyed.ErrFull)
	}
	return decisions, nil
}

// tryAll decides the batch, unless too few places are free. Then it changes
// nothing, and says how many budgets the batch needs to be held at once.
func (m *Memory) tryAll(charges []Charge, slots []memorySlot, decisions []limit.Decision) (done bool, places int) {
	s := &m.budgets
	var shards memoryShards
	for i := range charges {
		slots[i] = memorySlot{hash: memoryHash(s.seed, &charges[i])}
		shards.add(table.Index(slots[i].hash))
	}
	shards.each(func(i int) { s.table[i].Lock() })
	defer shards.each(func(i int) { s.table[i].Unlock() })

	now, passes := s.clock.Nanos(), true
	for i := range charges {
		c, slot := &charges[i], &slots[i]
		slot.entry = s.find(slot.hash, c)
		slot.rule = slot.entry.ruleFor(c)
		var b engine.Budget
		if slot.entry != nil {
			b = slot.entry.Budget
		}
		passes = passes && !b.Vetoes(c.under(slot.rule), now)
	}

	// The new budgets go first, since only they can fail, and nobody sees them yet.
	added := 0
	for i := range charges {
		c, slot := &charges[i], &slots[i]
		if slot.entry == nil {
			b := s.unused(slot.rule, now)
			decisions[i] = b.Decide(c.under(slot.rule), now, passes)
			if b.RestAfter(now) > 0 {
				slot.added = newMemoryEntry(c, b)
				added++
			}
		} else if c.Cost > 0 && !c.Peek || slot.entry.RestAfter(now) > 0 {
			places++
		}
	}
	if added > 0 && !s.keeper.Reserve(added) {
		return false, places + added
	}

	for i := range charges {
		switch slot := &slots[i]; {
		case slot.entry != nil:
			decisions[i] = slot.entry.Decide(charges[i].under(slot.rule), now, passes)
		case slot.added != nil:
			s.insert(slot.hash, slot.added)
		}
	}
	return true, 0
}

// memoryShards is a set of shards. Locking them in its order rules out deadlock.
type memoryShards [table.Shards / 64]uint64

func (s *memoryShards) add(i int) { s[i/64] |= 1 << (i % 64) }

func (s *memoryShards) each(f func(i int)) {
	for w, word := range s {
		for ; word != 0; word &= word - 1 {
			f(w*64 + bits.TrailingZeros64(word))
		}
	}
}
