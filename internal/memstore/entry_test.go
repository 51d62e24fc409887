package memstore

import (
	"runtime"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/internal/budget"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sweep"
	"github.com/weir/weir/limit"
)

var tenASecond = limit.Per(10, time.Second)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

var heldCharge = budget.Charge{Key: "held", Limit: tenASecond, Cost: 1}

// holding returns a Store of one place, which heldCharge has taken at the time 0.
func holding(t *testing.T, forget bool) (*Store, *entry, *clock.Virtual) {
	t.Helper()
	virtual := clock.NewVirtual(time.Unix(0, 0))
	m := New(sweep.Config{Clock: virtual, Idle: time.Minute, MaxKeys: 1, Forget: forget})
	if err := m.TakeAll(t.Context(), []budget.Charge{heldCharge}, make([]limit.Decision, 1)); err != nil {
		t.Fatal(err)
	}
	var n name
	n.setName(m.entries.seed, &heldCharge)
	return m, m.entries.find(&n, false), virtual
}

func TestAnEntryIsNotTakenForAnotherOfTheSameHash(t *testing.T) {
	e := newEntry(&name{group: "ab", key: "c"}, engine.Budget{})
	is := func(group, key string) bool { return e.is(&name{group: group, key: key}) }
	expect(t, "is", []bool{is("ab", "c"), is("ab", "x"), is("ax", "c"), is("a", "bc")}, []bool{true, false, false, false})
}

func TestNothingTouchesAnEntryWhoseShardIsLocked(t *testing.T) {
	ctx, c := t.Context(), heldCharge
	for name, call := range map[string]func(*Store, *entry){
		"Take":    func(m *Store, _ *entry) { _, _ = m.Take(ctx, &c) },
		"TakeAll": func(m *Store, _ *entry) { _ = m.TakeAll(ctx, []budget.Charge{c}, make([]limit.Decision, 1)) },
		"Block":   func(m *Store, _ *entry) { _ = m.Block(ctx, &c, time.Second) },
		"Reset":   func(m *Store, _ *entry) { m.Reset(&c) },
		"Expire":  func(m *Store, e *entry) { m.entries.Expire([]*entry{e}) },
		"Forget":  func(m *Store, e *entry) { m.entries.Forget(e) },
	} {
		m, e, _ := holding(t, false)
		shard, started, done := m.entries.lock(m.entries.hash(e)), make(chan struct{}), make(chan struct{}, 1)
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
	m, e, _ := holding(t, false)
	m.entries.Forget(e)
	m.entries.Forget(e)
	gone, _ := m.entries.DropAtRest(t.Context(), e)
	expect(t, "gone, held", []any{gone, m.Len()}, []any{true, 0})
}

func TestAnEntryIsActiveUntilItIsIdle(t *testing.T) {
	m, e, _ := holding(t, false)
	expect(t, "active", m.entries.Expire([]*entry{e}), true)
}

func TestAPeekIsNoUseOfAnEntry(t *testing.T) {
	m, e, _ := holding(t, true)
	m.entries.recency.Promote(&new(entry).rank)
	peek := heldCharge
	peek.Peek = true
	err := m.TakeAll(t.Context(), []budget.Charge{peek}, make([]limit.Decision, 1))
	expect(t, "error, unused", []any{err, m.entries.recency.Unused(&e.rank)}, []any{nil, int64(1)})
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
		m, _, virtual := holding(t, false)
		virtual.Advance(c.after)
		charges := []budget.Charge{heldCharge, {Key: "new", Limit: tenASecond, Cost: 1}}
		charges[0].Cost, charges[0].Peek = c.cost, c.peek
		done, places := m.tryAll(charges, make([]slot, 2), make([]limit.Decision, 2))
		expect(t, name, []any{done, places}, []any{false, c.want})
	}
}

func TestANewEntryStartsAtTheLatestEvictionOnlyIfTheClockSteppedBack(t *testing.T) {
	const second = int64(time.Second)
	m, e, _ := holding(t, false)
	s, system := &m.entries, &New(sweep.Defaults()).entries
	s.removeAtRest(e, 9*second)
	s.removeAtRest(e, 5*second)
	system.evicted.Store(9 * second)
	unlimited := e.ruleFor(&budget.Charge{Limit: limit.Unlimited()})
	expect(t, "starts",
		[]int64{s.unused(e.Rule, second).At, s.unused(e.Rule, 10*second).At, s.unused(unlimited, second).At, system.unused(e.Rule, second).At},
		[]int64{9 * second, 10 * second, second, second})
}
