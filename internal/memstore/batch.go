package memstore

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"time"

	"github.com/weir/weir/internal/budget"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
)

// A slot is what a batch knows of one of its charges.
type slot struct {
	name
	rule   *engine.Rule
	entry  *entry        // nil if the budget is not held
	added  *entry        // to be inserted
	before engine.Budget // the entry's, for takeUsual to put back
}

// TakeAll spends all the charges or none, as one atomic step. It sets a decision for
// each. It does not allocate for budgets that are held.
func (s *Store) TakeAll(ctx context.Context, charges []budget.Charge, decisions []limit.Decision) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// A constant capacity keeps the slots on the stack. There are three sizes, so that a small
	// batch does not pay to zero 100 slots.
	var slots []slot
	switch n := len(charges); {
	case n <= 4:
		slots = make([]slot, n, 4)
	case n <= 16:
		slots = make([]slot, n, 16)
	case n <= 100:
		slots = make([]slot, n, 100)
	default:
		slots = make([]slot, n)
	}
	done, places := s.tryAll(charges, slots, decisions)
	if !done && places <= s.maxKeys {
		retry := func() bool {
			done, _ := s.tryAll(charges, slots, decisions)
			return done
		}
		done = s.entries.keeper.MakeRoom(ctx, retry, func(e *entry) bool {
			return slices.ContainsFunc(slots, func(own slot) bool { return own.entry == e })
		})
	}
	if !done {
		return cmp.Or(ctx.Err(), keyed.ErrFull)
	}
	return nil
}

// tryAll decides the batch, unless the store has no room for its new entries.
// Then it changes nothing, and returns in places how many entries the batch needs,
// both old and new.
func (s *Store) tryAll(charges []budget.Charge, slots []slot, decisions []limit.Decision) (done bool, places int) {
	set := &s.entries
	var shards shardSet
	for i := range charges {
		slots[i].setName(set.seed, &charges[i])
		slots[i].added = nil
		shards.add(table.Index(slots[i].hash))
	}
	shards.each(func(i int) { set.table[i].Lock() })
	defer shards.each(func(i int) { set.table[i].Unlock() })

	for i := range charges {
		slots[i].entry = set.find(&slots[i].name, charges[i].Peek)
	}
	now, passes := set.clock.Nanos(), true
	if takeUsual(charges, slots, decisions, now) {
		return true, 0
	}
	for i := range charges {
		c, slot := &charges[i], &slots[i]
		slot.rule = slot.entry.ruleFor(c)
		var b engine.Budget
		if slot.entry != nil {
			b = slot.entry.Budget
		}
		passes = passes && !b.Vetoes(c.Under(slot.rule), now)
	}

	// Decide the budgets that have no entry first. There may be no room for them, and
	// then the batch must fail before it has changed any existing entry.
	added := 0
	for i := range charges {
		c, slot := &charges[i], &slots[i]
		if slot.entry == nil {
			b := set.unused(slot.rule, now)
			c.Decide(&decisions[i], &b, slot.rule, now, passes)
			if b.RestAfter(now) > 0 {
				slot.added = newEntry(&slot.name, b)
				added++
			}
		} else if c.Cost > 0 && !c.Peek || slot.entry.RestAfter(now) > 0 {
			places++
		}
	}
	if added > 0 && !set.keeper.Reserve(added) {
		return false, places + added
	}

	for i := range charges {
		switch slot := &slots[i]; {
		case slot.entry != nil:
			charges[i].Decide(&decisions[i], &slot.entry.Budget, slot.rule, now, passes)
		case slot.added != nil:
			set.insert(slot.hash, slot.added)
		}
	}
	return true, 0
}

// takeUsual spends the batch if [engine.Budget.TakeUsual] admits each of its charges.
// Otherwise it leaves the budgets as they were, and returns false.
func takeUsual(charges []budget.Charge, slots []slot, decisions []limit.Decision, now int64) bool {
	at := time.Unix(0, now).UTC() // once for the batch, and not by each rule
	for i := range charges {
		c, e, d := &charges[i], slots[i].entry, &decisions[i]
		if e != nil && !c.Peek {
			*d, slots[i].before = limit.Decision{At: at}, e.Budget
			if e.TakeUsual(d, e.ruleFor(c), int64(c.Cost), now) {
				continue
			}
		}
		for _, spent := range slots[:i] {
			spent.entry.Budget = spent.before
		}
		return false
	}
	return true
}

// shardSet is a set of shards. Every batch locks them in ascending order, so none can deadlock.
type shardSet [table.Shards / 64]uint64

func (s *shardSet) add(i int) { s[i/64] |= 1 << (i % 64) }

func (s *shardSet) each(f func(i int)) {
	for w, word := range s {
		for ; word != 0; word &= word - 1 {
			f(w*64 + bits.TrailingZeros64(word))
		}
	}
}
