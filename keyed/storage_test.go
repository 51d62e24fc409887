package keyed_test

import (
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/keyed"
)

// A mapStorage holds its lock throughout Range, so a call back into it would hang.
type mapStorage struct {
	mu        sync.Mutex
	entries   map[int]*keyed.Entry
	afterLoad func()
}

func newMapStorage() *mapStorage {
	return &mapStorage{entries: map[int]*keyed.Entry{}, afterLoad: func() {}}
}

func (s *mapStorage) Load(key int) (*keyed.Entry, bool) {
	defer s.afterLoad()
	s.mu.Lock()
	defer s.mu.Unlock()
	e, ok := s.entries[key]
	return e, ok
}

func (s *mapStorage) LoadOrStore(key int, e *keyed.Entry) (*keyed.Entry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, ok := s.entries[key]; ok {
		return old, true
	}
	s.entries[key] = e
	return e, false
}

func (s *mapStorage) Delete(key int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.entries, key)
}

func (s *mapStorage) Range(f func(int, *keyed.Entry) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, e := range s.entries {
		if !f(key, e) {
			return
		}
	}
}

func TestACallThatLoadedAnEvictedEntryChargesItsSuccessor(t *testing.T) {
	c, s := newClock(), newMapStorage()
	m := keyed.NewWithStorage(buckets("2/day", c), s, keyed.WithClock(c))
	_, _ = m.Get(1)
	s.afterLoad = once(func() {
		c.Advance(time.Hour)
		m.Allow(1)
	})
	if !m.Allow(1) || m.Allow(1) {
		t.Error("a charge landed on the evicted limiter, or the successor was deleted")
	}
	wantKeys(t, m, 1)
}

func TestEntriesThatTheStorageDropsFreeTheirPlaces(t *testing.T) {
	s := newMapStorage()
	m := keyed.NewWithStorage(buckets("1/day", newClock()), s, keyed.WithMaxKeys(2))
	m.Allow(1)
	m.Allow(2)
	s.Delete(1)
	m.Allow(3)
	wantKeys(t, m, 2, 3)
}

func TestEntriesOfAnEarlierManagerAreCountedAndSwept(t *testing.T) {
	c, s := newClock(), newMapStorage()
	earlier := keyed.NewWithStorage(buckets("1/s", c), s, keyed.WithClock(newClock()))
	earlier.Allow(1)
	earlier.Allow(2)
	m := keyed.NewWithStorage(buckets("1/s", c), s, keyed.WithClock(c))
	wantKeys(t, m, 1, 2)
	c.Advance(time.Hour)
	wantKeys(t, m)
}

// A timerless clock fails the test that sets a timer on it.
type timerless struct {
	clock.Clock
	t *testing.T
}

func (c timerless) AfterFunc(d time.Duration, f func()) clock.Timer {
	c.t.Errorf("a timer was set for %v", d)
	return c.Clock.AfterFunc(d, f)
}

func TestAnEmptyStorageNeedsNoSweep(t *testing.T) {
	c := timerless{newClock(), t}
	wantKeys(t, keyed.NewWithStorage(buckets("1/day", c), newMapStorage(), keyed.WithClock(c)))
}

func TestARacerThatAddsTheKeyFirstKeepsItsLimiter(t *testing.T) {
	s, c := newMapStorage(), newClock()
	m := keyed.NewWithStorage(buckets("1/day", c), s, keyed.WithClock(c))
	s.afterLoad = once(func() { m.Allow(1) })
	if m.Allow(1) {
		t.Error("a second limiter served the key")
	}
	c.Advance(48 * time.Hour)
	wantKeys(t, m) // both calls were counted in, and out again
}

func TestAStorageThatPanicsKeepsNoPlace(t *testing.T) {
	s := newMapStorage()
	s.entries = nil
	m := keyed.NewWithStorage(buckets("1/day", newClock()), s)
	if got := panicOf(func() { m.Allow(1) }); got != "assignment to entry in nil map" || m.Len() != 0 {
		t.Errorf("panic %q, and %d places taken", got, m.Len())
	}
}
