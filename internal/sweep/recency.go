package sweep

import "sync/atomic"

// A Rank is an entry's place in a Recency.
type Rank struct{ n atomic.Uint32 }

// A Recency orders entries by their last use, without a clock or a list. Ranks
// wrap around, which at worst makes a very old entry look young for a while.
// A nil Recency ranks all alike, at no cost.
type Recency struct {
	top  atomic.Uint32
	near uint32
}

// NewRecency returns nil unless c says to forget, since nothing else needs the order.
func NewRecency(c Config) *Recency {
	if !c.Forget {
		return nil
	}
	return &Recency{near: uint32(min(c.MaxKeys, 1<<30) / 4)}
}

// Promote gives the top rank to a new entry.
func (r *Recency) Promote(rank *Rank) {
	if r != nil {
		rank.n.Store(r.top.Add(1))
	}
}

// Touch records a use. An entry that ranks near the top keeps its rank, so that
// the calls of busy keys write nothing shared.
func (r *Recency) Touch(rank *Rank) {
	if r != nil && r.Unused(rank) > int64(r.near) {
		r.Promote(rank)
	}
}

// Unused returns how many ranks were given since this one.
func (r *Recency) Unused(rank *Rank) int64 {
	if r == nil {
		return 0
	}
	n := rank.n.Load() // first, so that it is not above top
	return int64(r.top.Load() - n)
}
