// Package tokenbucket limits to an even rate, and lets a burst through after a
// quiet spell. It is the usual choice for protecting a service.
//
//	b := tokenbucket.New(limit.MustParse("100/s burst 20"))
//	if !b.Allow() {
//		http.Error(w, "slow down", http.StatusTooManyRequests)
//		return
//	}
//
// To space calls evenly see package leakybucket, and for a quota that resets,
// or that no period may ever exceed, package window.
package tokenbucket

import (
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/local"
	"github.com/weir/weir/limit"
)

// A Bucket starts full, holds at most its burst, and refills evenly at its
// limit's rate. No span of time admits more than burst + rate × span.
//
// It is a [limit.Limiter], with Allow, Take, Wait and WaitN; most callers want
// Allow or Wait. It is also a [limit.Reserver], a [limit.Setter], a
// [limit.Blocker] and a [limit.Rester]. Waiters are served in order, and Take
// does not go ahead of them, nor take what a reservation needs. Allow and Take do
// not allocate.
//
// Make one with [New], and do not copy it.
type Bucket struct{ bucket }

type bucket = local.Bucket

// New returns a full bucket. Its burst is the limit's, or else the limit's count.
// It panics if the limit names a zone.
func New(l limit.Limit, opts ...limit.Option) *Bucket {
	b := new(Bucket)
	if err := local.InitBucket(&b.bucket, engine.TokenBucket, l, opts); err != nil {
		panic("tokenbucket: " + err.Error())
	}
	return b
}
