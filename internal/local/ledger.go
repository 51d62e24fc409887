package local

import (
	"math"
	"slices"
	"sort"
)

// A ledger tells how much was charged after a reservation and still stands. A
// bucket drains its oldest usage first, so whatever it holds beyond that amount
// is the part of the reservation, or of older charges, that has not refilled.
//
// Charges lie end to end on a line. Only the cancelled ones are remembered, and
// only while something older may be left. Positions may wrap; only their
// distances from the end count.
type ledger struct {
	end   uint64
	holes []span // in order, and never touching
	gaps  uint64 // the size of them all
}

// A span is a stretch of a ledger's line.
type span struct{ from, to uint64 }

func (s span) size() int64 { return int64(s.to - s.from) }

func (g *ledger) record(cost int64) span {
	s := span{g.end, g.end + uint64(cost)}
	g.end = s.to
	return s
}

// after returns the total of the charges after s that were not cancelled.
func (g *ledger) after(s span) int64 {
	later := g.end - s.to
	for _, hole := range g.holes[g.firstAfter(s):] {
		later -= uint64(hole.size())
	}
	return int64(min(later, math.MaxInt64))
}

// cancel marks s as given back, and forgets what cannot matter to a bucket that
// now holds used.
func (g *ledger) cancel(s span, used int64) {
	g.gaps += uint64(s.size())
	from := g.firstAfter(s)
	to := from
	if to < len(g.holes) && g.holes[to].from == s.to {
		s.to = g.holes[to].to
		to++
	}
	if from > 0 && g.holes[from-1].to == s.from {
		from--
		s.from = g.holes[from].from
	}
	g.holes = slices.Replace(g.holes, from, to, s)

	for len(g.holes) > 0 && g.end-g.holes[0].from-g.gaps >= uint64(used) {
		g.gaps -= uint64(g.holes[0].size())
		g.holes = g.holes[1:]
	}
}

func (g *ledger) firstAfter(s span) int {
	return sort.Search(len(g.holes), func(i int) bool { return g.end-g.holes[i].from <= g.end-s.to })
}
