package otellimit

import (
	"sync"
)

// A table is a map for concurrent use. The zero value is empty.
type table[K comparable, V any] struct{ entries sync.Map }

// get returns key's value, which build makes if there is none.
func (t *table[K, V]) get(key K, build func(K) V) V {
	v, ok := t.entries.Load(key)
	if !ok {
		v, _ = t.entries.LoadOrStore(key, build(key))
	}
	return v.(V)
}

func (t *table[K, V]) set(key K, v V) { t.entries.Store(key, v) }
func (t *table[K, V]) remove(key K)   { t.entries.Delete(key) }

func (t *table[K, V]) all(yield func(K, V) bool) {
	t.entries.Range(func(key, v any) bool { return yield(key.(K), v.(V)) })
}
