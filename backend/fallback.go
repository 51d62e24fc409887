package backend

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
)

// A Fallback is how a [Client] decides while its store is away. The zero value
// is [Local].
//
// A fallback knows nothing of what was used in the store, and the store never
// hears what the fallback admitted. Every fallback honours its own Client's calls
// of Block, though not a block that BlockFor began in the store, and answers Never
// just where the real limit would. It keeps its budgets from one outage to the
// next, a million at most: beyond that it forgets those that have long been unused.
type Fallback struct {
	mode  fallbackMode
	parts int
}

type fallbackMode uint8

const (
	fallbackLocal fallbackMode = iota
	fallbackShare
	fallbackOpen
	fallbackClosed
)

// Local gives each process the whole limit, so n processes may admit n times it.
func Local() Fallback { return Fallback{} }

// Share gives each process one n-th of the limit, with a capacity of 1 at least.
// A fleet of n then stays near the limit, but a key whose calls all reach one
// process gets only that share. A cost that is too large for the share is told to
// retry in a second. [NewClient] refuses an n below 1.
func Share(n int) Fallback { return Fallback{fallbackShare, n} }

// Open admits every cost that the limit could ever admit, and counts nothing.
func Open() Fallback { return Fallback{mode: fallbackOpen} }

// Closed refuses everything, and says to retry in a second. An outage of the
// store is then an outage of the service.
func Closed() Fallback { return Fallback{mode: fallbackClosed} }

const (
	fallbackKeys = 1_000_000
	// outageRetry is the wait of a cost that only the store can admit: the time
	// between the probes of the default breaker.
	outageRetry = time.Second
)

// A fallbackStore carries out a Fallback. All four are a Memory under another limit.
type fallbackStore struct {
	Fallback
	memory *Memory
	clock  clock.Clock
}

func newFallbackStore(f Fallback, c clock.Clock) *fallbackStore {
	return &fallbackStore{f, NewMemory(WithClock(c), WithMaxKeys(fallbackKeys), ForgetWhenFull()), c}
}

func (f *fallbackStore) takeAll(charges []Charge) []limit.Decision {
	local := make([]Charge, 0, 4)
	for _, c := range charges {
		local = append(local, f.local(c))
	}
	decisions, err := f.memory.TakeAll(context.Background(), local)
	if err != nil { // other calls kept taking the room that it made
		decisions = make([]limit.Decision, len(charges))
		for i := range decisions {
			decisions[i] = limit.Decision{RetryAfter: limit.Never, At: f.clock.Now(), Limit: local[i].Limit}
		}
	}
	for i := range decisions {
		c, d := &charges[i], &decisions[i]
		d.Degraded = true
		if d.RetryAfter == limit.Never && max(c.Cost, 1) <= c.capacity() {
			d.RetryAfter = outageRetry
		}
		if f.mode == fallbackOpen || f.mode == fallbackClosed {
			d.Limit, d.Remaining = c.Limit, min(d.Remaining, c.capacity())
		}
	}
	return decisions
}

func (f *fallbackStore) settle(ctx context.Context, c Charge, d limit.Decision, actual int) error {
	return f.memory.Settle(ctx, f.local(c), d, actual)
}

func (f *fallbackStore) block(ctx context.Context, c Charge, d time.Duration) error {
	return f.memory.Block(ctx, f.local(c), d)
}

func (f *fallbackStore) reset(ctx context.Context, c Charge) error {
	return f.memory.Reset(ctx, f.local(c))
}

// local returns c under the limit that the fallback enforces.
func (f *fallbackStore) local(c Charge) Charge {
	c.Strategy = c.Strategy.For(c.Limit)
	switch {
	case f.mode == fallbackShare:
		c.Limit = shareOf(&c, f.parts)
	case f.mode == fallbackOpen && max(c.Cost, 1) <= c.capacity():
		c.Limit = limit.Unlimited()
	case f.mode != fallbackLocal:
		c.Limit = limit.Limit{}
	}
	return c
}

// shareOf returns one n-th of c's limit.
func shareOf(c *Charge, n int) limit.Limit {
	l := c.Limit
	if n == 1 || l.IsUnlimited() || l.Count() == 0 {
		return l
	}
	count := max(l.Count()/n, 1)
	if !c.kind().IsBucket() {
		return withCount(l, count)
	}
	// A longer period keeps a rate exact that a smaller count would round.
	burst := max(c.capacity()/n, 1)
	if l.Count()%n != 0 && l.Period() <= limit.Never/time.Duration(n) {
		if share, err := limit.New(l.Count(), l.Period()*time.Duration(n), burst); err == nil {
			return share
		}
	}
	if share, err := limit.New(count, l.Period(), burst); err == nil {
		return share
	}
	return limit.Per(count, l.Period()).WithBurst(1) // the burst would take over a century to refill
}

// withCount returns l, which has no burst, with another count. Only text can
// name a zone or a calendar month.
func withCount(l limit.Limit, count int) limit.Limit {
	if l == limit.Per(l.Count(), l.Period()) {
		return limit.Per(count, l.Period())
	}
	_, per, _ := strings.Cut(l.String(), "/")
	return limit.MustParse(strconv.Itoa(count) + "/" + per)
}
