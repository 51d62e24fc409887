// Customstorage keeps a keyed.Manager's entries in a container of its own, here
// one that can count the keys of each tenant.
package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
)

type user struct{ tenant, name string }

// byTenant is a keyed.Storage with one map for each tenant.
type byTenant struct {
	mu      sync.RWMutex
	tenants map[string]map[string]*keyed.Entry
}

func (s *byTenant) Load(u user) (*keyed.Entry, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	e, ok := s.tenants[u.tenant][u.name]
	return e, ok
}

func (s *byTenant) LoadOrStore(u user, e *keyed.Entry) (*keyed.Entry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, ok := s.tenants[u.tenant][u.name]; ok {
		return old, true
	}
	if s.tenants[u.tenant] == nil {
		s.tenants[u.tenant] = map[string]*keyed.Entry{}
	}
	s.tenants[u.tenant][u.name] = e
	return e, false
}

func (s *byTenant) Delete(u user) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.tenants[u.tenant], u.name)
	if len(s.tenants[u.tenant]) == 0 {
		delete(s.tenants, u.tenant)
	}
}

func (s *byTenant) Range(f func(user, *keyed.Entry) bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for tenant, users := range s.tenants {
		for name, e := range users {
			if !f(user{tenant, name}, e) {
				return
			}
		}
	}
}

func (s *byTenant) users(tenant string) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.tenants[tenant])
}

func main() {
	c := clock.NewVirtual(time.Now())
	storage := &byTenant{tenants: map[string]map[string]*keyed.Entry{}}
	perUser := keyed.NewWithStorage(func(user) limit.Limiter {
		return tokenbucket.New(limit.Per(2, time.Minute), limit.WithClock(c))
	}, storage, keyed.WithClock(c))

	ada := user{"acme", "ada"}
	for _, u := range []user{ada, ada, ada, {"acme", "bob"}, {"initech", "cy"}} {
		fmt.Printf("%s of %s: allowed %v\n", u.name, u.tenant, perUser.Allow(u))
	}
	fmt.Println("acme's users:", storage.users("acme"))

	c.Advance(2 * time.Minute)
	fmt.Println("two minutes later:", storage.users("acme"))
}
