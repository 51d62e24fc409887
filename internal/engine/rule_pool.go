package engine

import (
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/intern"
	"github.com/weir/weir/limit"
)

var (
	rules intern.Pool[ruleKey, Rule]
	// recent spares most calls the lock and the map of the pool.
	recent [256]atomic.Pointer[Rule]
)

type ruleKey struct {
	kind  Kind
	limit limit.Limit
	tick  time.Duration
}

// RuleFor returns the one Rule for its arguments, which must have passed [Check].
// The tick is a nanosecond or [StoreTick].
func RuleFor(k Kind, l limit.Limit, tick time.Duration) *Rule {
	const golden = 0x9e3779b97f4a7c15
	k = Resolve(k, l)
	h := ((uint64(l.Count())*golden+uint64(l.Burst()))*golden + uint64(l.Period()+tick) + uint64(k)) * golden
	cached := &recent[h>>56]
	r := cached.Load()
	if r == nil || r.Limit != l || r.Kind != k || r.Tick != tick {
		r = rules.Get(ruleKey{k, l, tick}, newRule)
		cached.Store(r)
	}
	return r
}
