// Package sweep keeps a set of keys bounded: it counts them against a maximum,
// drops the idle ones on a timer, and makes room when the set is full. The set
// itself says what is at rest, and drops a key safely against racing calls.
//
//	k := sweep.New(keys, sweep.Defaults())
//	if !insert() && !k.MakeRoom(ctx, insert, nil) { // insert calls k.Reserve
//		return ErrFull
//	}
//	k.Added()
package sweep

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weir/weir/clock"
)

// Config is what users may choose about a bounded set.
type Config struct {
	Clock   clock.Clock
	Idle    time.Duration
	MaxKeys int
	Forget  bool // when full, drop a key that is not at rest
}

// Defaults returns the Config of a user who chose nothing.
func Defaults() Config {
	return Config{Clock: clock.System(), Idle: time.Minute, MaxKeys: 10_000_000}
}

// Check returns an error that names the option with a bad value, if any.
func (c Config) Check() error {
	switch {
	case c.Clock == nil:
		return errors.New("WithClock(nil): a clock is needed")
	case c.Idle <= 0:
		return fmt.Errorf("WithIdle(%v): the idle time must be positive", c.Idle)
	case c.MaxKeys <= 0:
		return fmt.Errorf("WithMaxKeys(%d): the maximum must be positive", c.MaxKeys)
	}
	return nil
}

// Keys is the set that a Keeper bounds. T refers to one key's entry, which may
// have left the set since it was collected. Whatever drops an entry calls Release.
type Keys[T any] interface {
	// Parts is the fixed number of parts that the set is collected in.
	Parts() int
	// Collect appends the entries of one part to buf.
	Collect(part int, buf []T) []T
	// Expire drops the entries that are idle and at rest, and reports whether
	// any was used lately. It gets one or more entries, all of one part, and
	// is never called twice at once.
	Expire(entries []T) (active bool)
	// DropAtRest drops an entry that is at rest, idle or not, and reports whether
	// it is gone. If not, unused grows with the time since its last use, and is
	// negative if it must stay.
	DropAtRest(ctx context.Context, entry T) (gone bool, unused int64)
	// Forget drops an entry that is not at rest, unless it has to stay.
	Forget(entry T)
}

// A Keeper bounds one set of Keys. Its timer holds it weakly, so the set must
// hold it, and the two are collected together.
type Keeper[T any] struct {
	keys   Keys[T]
	config Config
	count  atomic.Int64
	timer  schedule
	hand   hand[T]
}

// New returns a Keeper of an empty set. c must pass Check.
func New[T any](keys Keys[T], c Config) *Keeper[T] {
	k := &Keeper[T]{keys: keys, config: c}
	k.hand.credit = k.maxCredit()
	return k
}

// Len returns the number of places that are taken.
func (k *Keeper[T]) Len() int { return int(k.count.Load()) }

// Reserve takes n places, or none if fewer are free. The caller must already
// exclude others from adding the same keys, or a racer would be refused a place
// that it does not need. It then adds the keys, and calls Added.
func (k *Keeper[T]) Reserve(n int) bool {
	for {
		count := k.count.Load()
		if int64(n) > int64(k.config.MaxKeys)-count {
			return false
		}
		if k.count.CompareAndSwap(count, count+int64(n)) {
			return true
		}
	}
}

// Release frees one place.
func (k *Keeper[T]) Release() { k.count.Add(-1) }

// Recount corrects the number of places that are taken. Nothing may be added or
// dropped meanwhile.
func (k *Keeper[T]) Recount(n int) { k.count.Store(int64(n)) }
