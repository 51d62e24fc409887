// Package intern shares one immutable value among all who ask for the same key,
// so that a million limiters with one configuration hold one copy of it.
package intern

import (
	"runtime"
	"sync"
	"weak"
)

// A Pool holds its values weakly: one that nobody uses is collected. The zero
// Pool is ready, and safe for concurrent use.
type Pool[K comparable, V any] struct {
	mu     sync.RWMutex
	values map[K]weak.Pointer[V]
}

// Get returns the value for key, from build if there is none.
func (p *Pool[K, V]) Get(key K, build func(K) *V) *V {
	p.mu.RLock()
	v := p.values[key].Value()
	p.mu.RUnlock()
	if v != nil {
		return v
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if v = p.values[key].Value(); v == nil {
		if p.values == nil {
			p.values = make(map[K]weak.Pointer[V])
		}
		v = build(key)
		p.values[key] = weak.Make(v)
		runtime.AddCleanup(v, p.forget, key)
	}
	return v
}

func (p *Pool[K, V]) forget(key K) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.values[key].Value() == nil { // else the key has a new value by now
		delete(p.values, key)
	}
}
