package txn

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
)

var (
	start  = time.Date(2026, 3, 7, 12, 0, 0, 0, time.UTC)
	perDay = limit.MustParse("1000/day")
)

// A mapStore never drops what has expired, and fails a call that breaks what Store promises it.
type mapStore struct {
	clock clock.Clock

	mu      sync.Mutex
	records map[string]Write
	updates [][]string
	writes  int
}

func newMapStore(c clock.Clock) *mapStore { return &mapStore{clock: c, records: map[string]Write{}} }

func (m *mapStore) Update(_ context.Context, keys []string, change Change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.updates = append(m.updates, keys)
	values := make([][]byte, len(keys))
	for i, key := range keys {
		if i == 100 || len(key) > 255 || !printable([]byte(key)) || i > 0 && keys[i-1] >= key {
			return fmt.Errorf("bad key %d of %q", i, keys)
		}
		values[i] = m.records[key].Value
	}
	now, next := m.clock.Now(), 0
	for _, w := range change(now, values) {
		at := slices.Index(keys, w.Key)
		if at < next || w.Value != nil && !w.Expires.After(now) {
			return fmt.Errorf("bad write %v at %v", w, now)
		}
		next = at + 1
		m.writes++
		if m.records[w.Key] = w; w.Value == nil {
			delete(m.records, w.Key)
		}
	}
	return nil
}

type storeFunc func(ctx context.Context, keys []string, change Change) error

func (f storeFunc) Update(ctx context.Context, keys []string, change Change) error {
	return f(ctx, keys, change)
}

func mustNew(t testing.TB, s Store, opts ...Option) *Backend {
	t.Helper()
	b, err := New(s, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// onMap returns a Backend on an empty store, at a virtual time.
func onMap(t testing.TB) (*Backend, *mapStore, *clock.Virtual) {
	c := clock.NewVirtual(start)
	m := newMapStore(c)
	return mustNew(t, m), m, c
}

func take(t testing.TB, b *Backend, key string, l limit.Limit, cost int) limit.Decision {
	t.Helper()
	d, err := b.Take(t.Context(), key, l, cost)
	if err != nil {
		t.Fatal(err)
	}
	return d
}
