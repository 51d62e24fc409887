package backend

import (
	"runtime"
	"testing"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/limit"
)

var heldCharge = Charge{Key: "held", Limit: tenASecond, Cost: 1}

// holding returns a Memory of one place, which heldCharge has taken at the time 0.
func holding(t *testing.T, opts ...MemoryOption) (*Memory, *memoryEntry, *clock.Virtual) {
	t.Helper()
	virtual := clock.NewVirtual(time.Unix(0, 0))
	m := NewMemory(append(opts, WithClock(virtual), WithMaxKeys(1))...)
	if _, err := m.TakeAll(t.Context(), []Charge{heldCharge}); err != nil {
		t.Fatal(err)
	}
	return m, m.budgets.find(memoryHash(m.budgets.seed, &heldCharge), &heldCharge), virtual
}

func TestAnEntryIsNotTakenForAnotherOfTheSameHash(t *testing.T) {
	e := newMemoryEntry(&Charge{Group: "ab", Key: "c"}, engine.Budget{})
	is := func(group, key string) bool { return e.is(&Charge{Group: group, Key: key}) }
	expect(t, "is", []bool{is("ab", "c"), is("ab", "x"), is("ax", "c"), is("a", "bc")}, []bool{true, false, false, false})
}

func TestNothingTouchesAnEntryWhoseShardIsLocked(t *testing.T) {
	ctx, c := t.Context(), heldCharge
	for name, call := range map[string]func(*Memory, *memoryEntry){
		"Take":    func(m *Memory, _ *memoryEntry) { _, _ = m.Take(ctx, c.Key, c.Limit, 1) },
		"TakeAll": func(m *Memory, _ *memoryEntry) { _, _ = m.TakeAll(ctx, []Charge{c}) },
		"Block":   func(m *Memory, _ *memoryEntry) { _ = m.Block(ctx, c, time.Second) },
		"Reset":   func(m *Memory, _ *memoryEntry) { _ = m.Reset(ctx, c) },
		"Expire":  func(m *Memory, e *memoryEntry) { m.budgets.Expire([]*memoryEntry{e}) },
		"Forget":  func(m *Memory, e *memoryEntry) { m.budgets.Forget(e) },
	} {
		m, e, _ := holding(t)
		shard, started, done := m.budgets.lock(m.budgets.hash(e)), make(chan struct{}), make(chan struct{}, 1)
		go func() {
			close(started)
			call(m, e)
			done <- struct{}{}
		}()
		// synctest cannot wait for a goroutine that waits for a mutex.
		<-started
		for range 100 {
			runtime.Gosched()
		}
		expect(t, name+" calls that got past the lock", len(done), 0)
		shard.Unlock()
		<-done
	}
}

func TestAnEntryThatIsGoneFreesItsPlaceOnce(t *testing.T) {
	m, e, _ := holding(t)
	m.budgets.Forget(e)
	m.budgets.Forget(e)
	gone, _ := m.budgets.DropAtRest(t.Context(), e)
	expect(t, "gone, held", []any{gone, m.Len()}, []any{true, 0})
}

func TestAnEntryIsActiveUntilItIsIdle(t *testing.T) {
	m, e, _ := holding(t)
	expect(t, "active", m.budgets.Expire([]*memoryEntry{e}), true)
}

func TestAPeekIsNoUseOfAnEntry(t *testing.T) {
	m, e, _ := holding(t, ForgetWhenFull())
	m.budgets.recency.Promote(&new(memoryEntry).rank)
	peek := heldCharge
	peek.Peek = true
	_, err := m.TakeAll(t.Context(), []Charge{peek})
	expect(t, "error, unused", []any{err, m.budgets.recency.Unused(&e.rank)}, []any{nil, int64(1)})
}

func TestABatchNeedsAPlaceForEachEntryThatItLeavesInUse(t *testing.T) {
	for name, c := range map[string]struct {
		after time.Duration
		cost  int
		peek  bool
		want  int
	}{
		"a take at rest":      {time.Second, 1, false, 2},
		"a peek at rest":      {time.Second, 1, true, 1},
		"a cost of 0 at rest": {time.Second, 0, false, 1},
		"a peek in use":       {0, 1, true, 2},
	} {
		m, _, virtual := holding(t)
		virtual.Advance(c.after)
		charges := []Charge{heldCharge, {Key: "new", Limit: tenASecond, Cost: 1}}
		charges[0].Cost, charges[0].Peek = c.cost, c.peek
		done, places := m.tryAll(charges, make([]memorySlot, 2), make([]limit.Decision, 2))
		expect(t, name, []any{done, places}, []any{false, c.want})
	}
}

func TestANewEntryStartsAtTheLatestEvictionOnlyIfTheClockSteppedBack(t *testing.T) {
	const second = int64(time.Second)
	m, e, _ := holding(t)
	s, system := &m.budgets, &NewMemory().budgets
	s.removeAtRest(e, 9*second)
	s.removeAtRest(e, 5*second)
	system.evicted.Store(9 * second)
	unlimited := e.ruleFor(&Charge{Limit: limit.Unlimited()})
	expect(t, "starts",
		[]int64{s.unused(e.Rule, second).At, s.unused(e.Rule, 10*second).At, s.unused(unlimited, second).At, system.unused(e.Rule, second).At},
		[]int64{9 * second, 10 * second, second, second})
}
