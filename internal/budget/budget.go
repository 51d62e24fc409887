// Package budget is what the stores share in naming a budget and in stating a
// charge to the engine.
package budget

import (
	"sync/atomic"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/internal/engine"
)

// recent has the last rule of each kind, which spares most calls a lock and a hash.
var recent [engine.SlidingLog + 1]atomic.Pointer[engine.Rule]

// Charge returns c, which must be valid, at a store's tick.
func Charge(c backend.Charge) engine.Charge {
	kind := engine.Resolve(engine.Kind(c.Strategy), c.Limit)
	r := recent[kind].Load()
	if r == nil || r.Limit != c.Limit {
		r = engine.RuleFor(kind, c.Limit, engine.StoreTick)
		recent[kind].Store(r)
	}
	return engine.Charge{Rule: r, Cost: int64(c.Cost), BlockFor: r.Span(c.BlockFor), Peek: c.Peek, DryRun: c.DryRun}
}

// tags has a letter for each engine.Kind. They are part of every stored format.
const tags = "?tlfsg"

// AppendName appends the name of c's budget, which is part of every stored format:
//
//	{group}:tag        if the key is the group
//	{group}:tag:key    otherwise
//
// The group is a cluster's hash tag. It has "%", "{" and "}" escaped as in a
// URL, and is "%" if empty, since an empty tag would not count. The tag is the
// strategy's letter. The key comes last and as it is, so no two budgets share a name.
func AppendName(dst []byte, c backend.Charge) []byte {
	group := c.Group
	if group == "" {
		group = c.Key
	}
	dst = append(dst, '{')
	if group == "" {
		dst = append(dst, '%')
	}
	for i := range len(group) {
		switch b := group[i]; b {
		case '%':
			dst = append(dst, "%25"...)
		case '{':
			dst = append(dst, "%7B"...)
		case '}':
			dst = append(dst, "%7D"...)
		default:
			dst = append(dst, b)
		}
	}
	dst = append(dst, '}', ':', tags[c.Strategy.For(c.Limit)])
	if c.Key != group {
		dst = append(append(dst, ':'), c.Key...)
	}
	return dst
}
