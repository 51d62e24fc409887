package keyed

import (
	"hash/maphash"

	"github.com/weir/weir/internal/table"
)

// An index finds the entry of a key. It takes and frees places as it adds and
// removes entries, in one step with that, so the maximum holds exactly.
type index[K comparable] interface {
	load(key K) *Entry
	// add returns the key's entry, which it makes if need be; nil if full.
	add(key K) (e *Entry, made bool)
	// remove removes e if it is still the key's entry.
	remove(key K, e *Entry)

	Parts() int
	Collect(part int, buf []item[K]) []item[K]
}

type item[K comparable] struct {
	key   K
	entry *Entry
}

// places is the count of keys, held against the maximum.
type places interface {
	Len() int
	Reserve(n int) bool
	Release()
	Recount(n int)
}

// A node is the default index's one allocation for a key: 48 bytes for a string.
type node[K comparable] struct {
	key K
	Entry
}

// newNode returns a node that is being built by the one call in it.
func newNode[K comparable](key K) *node[K] {
	n := &node[K]{key: key}
	n.state.Store(building | oneCall)
	return n
}

// A tableIndex is the default index.
type tableIndex[K comparable] struct {
	seed   maphash.Seed
	table  *table.Table[node[K]]
	places places
}

func newTableIndex[K comparable](p places) *tableIndex[K] {
	seed := maphash.MakeSeed()
	hash := func(n *node[K]) uint64 { return maphash.Comparable(seed, n.key) }
	return &tableIndex[K]{seed: seed, table: table.New(hash), places: p}
}

func (t *tableIndex[K]) load(key K) *Entry {
	h := maphash.Comparable(t.seed, key)
	if n := t.table.Shard(h).Find(h, func(n *node[K]) bool { return n.key == key }); n != nil {
		return &n.Entry
	}
	return nil
}

func (t *tableIndex[K]) add(key K) (*Entry, bool) {
	h := maphash.Comparable(t.seed, key)
	shard := t.table.Shard(h)
	shard.Lock()
	defer shard.Unlock()
	if n := shard.Find(h, func(n *node[K]) bool { return n.key == key }); n != nil {
		return &n.Entry, false
	}
	if !t.places.Reserve(1) {
		return nil, false
	}
	n := newNode(key)
	shard.Insert(h, n)
	return &n.Entry, true
}

func (t *tableIndex[K]) remove(key K, e *Entry) {
	h := maphash.Comparable(t.seed, key)
	shard := t.table.Shard(h)
	shard.Lock()
	defer shard.Unlock()
	if n := shard.Find(h, func(n *node[K]) bool { return &n.Entry == e }); n != nil {
		shard.Delete(h, n)
		t.places.Release()
	}
}

func (t *tableIndex[K]) Parts() int { return table.Shards }

func (t *tableIndex[K]) Collect(part int, buf []item[K]) []item[K] {
	for n := range t.table[part].All() {
		buf = append(buf, item[K]{n.key, &n.Entry})
	}
	return buf
}
