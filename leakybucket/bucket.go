// Package leakybucket spaces calls evenly. It is the usual choice for pacing
// calls to someone else's service.
//
//	b := leakybucket.New(100*time.Millisecond, 1)
//	for _, job := range jobs {
//		if err := b.Wait(ctx); err != nil {
//			return err
//		}
//		send(job)
//	}
//
// It is the dual of the token bucket: at equal rate and capacity the two decide
// identically. They differ in their defaults, so pick package tokenbucket when
// a burst is welcome.
package leakybucket

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/local"
	"github.com/weir/weir/limit"
)

// A Bucket starts empty, leaks evenly, and admits a cost that does not make it
// overflow. At capacity 1, no two calls are closer than its spacing.
//
// It is a [limit.Limiter], with Allow, Take, Wait and WaitN; most callers want
// Wait. It is also a [limit.Reserver], a [limit.Setter], a [limit.Blocker] and
// a [limit.Rester]. Waiters are served in order, and Take does not go ahead of
// them, nor take what a reservation needs. Allow and Take do not allocate.
//
// Make one with [New] or [FromLimit], and do not copy it.
type Bucket struct{ bucket }

type bucket = local.Bucket

// New returns a bucket that leaks 1 every spacing, and holds capacity; 0 means
// the default of 1. It panics where [limit.New] fails.
func New(spacing time.Duration, capacity int, opts ...limit.Option) *Bucket {
	l, err := limit.New(1, spacing, capacity)
	if err != nil {
		panic(fmt.Sprintf("leakybucket: New(%v, %d): %v", spacing, capacity, err))
	}
	return FromLimit(l, opts...)
}

// FromLimit returns a bucket that leaks at the limit's rate. Its capacity is the
// limit's burst, or else 1, and likewise for a limit given to SetLimit later.
// It panics if the limit names a zone.
func FromLimit(l limit.Limit, opts ...limit.Option) *Bucket {
	b := new(Bucket)
	if err := local.InitBucket(&b.bucket, engine.LeakyBucket, l, opts); err != nil {
		panic("leakybucket: " + err.Error())
	}
	return b
}
