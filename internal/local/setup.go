package local

import (
	"reflect"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/intern"
	"github.com/weir/weir/internal/nanotime"
	"github.com/weir/weir/internal/options"
	"github.com/weir/weir/limit"
)

// A setup is immutable. Limiters made with equal arguments share one, until a
// limiter needs a queue or a new limit, and takes a copy.
type setup struct {
	rule       *engine.Rule
	meter      *engine.Rule // the budget's Rule: the last rule that metered, or nil
	clock      nanotime.Clock
	maxWaiters int
	queue      *queue // nil until someone waits or reserves
}

type setupKey struct {
	kind    engine.Kind
	limit   limit.Limit
	options options.Set
}

var setups intern.Pool[setupKey, setup]

func sharedSetup(k engine.Kind, l limit.Limit, opts []limit.Option) *setup {
	key := setupKey{k, l, options.Apply(opts)}
	if len(opts) > 0 && !reflect.ValueOf(key.options.Clock).Comparable() {
		return newSetup(key) // such a clock would panic as a map's key
	}
	return setups.Get(key, newSetup)
}

func newSetup(key setupKey) *setup {
	s := &setup{
		rule:       engine.RuleFor(key.kind, key.limit, time.Nanosecond),
		clock:      nanotime.Of(key.options.Clock),
		maxWaiters: key.options.MaxWaiters,
	}
	if s.rule.Meters() {
		s.meter = s.rule
	}
	return s
}
