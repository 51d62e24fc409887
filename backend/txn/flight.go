package txn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/internal/coalesce"
	"github.com/weir/weir/internal/engine"
)

var (
	errLeft      = errors.New("txn: the caller has left")
	errUndecided = errors.New("txn: the store's Update did not call its function with one value for each key")
)

// A call is one method call on a Backend. It shares no memory with its caller,
// who may leave while it is in flight.
type call struct {
	keys    []string
	charges []engine.Charge
	// step gets a slot for each key. It runs again after a lost race.
	step func(slots []*slot, now int64)
	// blind is set if step does not read the slots, which may then be unreadable.
	blind bool
	err   error
}

// A slot is one key's budget for the length of one attempt.
type slot struct {
	engine.Budget
	opened bool
	err    error
}

// do returns once c has been decided and stored, or ctx has ended.
func (b *Backend) do(ctx context.Context, c *call) error {
	arrived := b.conflicts.now()
	err := b.flights.Do(ctx, c, len(c.keys), c.keys...)
	if err == nil && (c.err == nil || ctx.Err() == nil) {
		return c.err
	}
	if key, ok := b.conflicts.delayed(c.keys, arrived); ok {
		return fmt.Errorf("%w: %q: %w", backend.ErrContention, key, ctx.Err())
	}
	return ctx.Err()
}

// A flight is the calls that share a transaction.
type flight struct {
	calls []*coalesce.Call[*call]
	keys  []string // distinct and sorted
}

func (b *Backend) fly(ctx context.Context, calls []*coalesce.Call[*call]) {
	f := flight{calls: calls}
	for _, c := range calls {
		f.keys = append(f.keys, c.Item.keys...)
	}
	slices.Sort(f.keys)
	f.keys = slices.Compact(f.keys)

	err := b.attempt(ctx, f)
	for losses := 0; errors.Is(err, backend.ErrContention); losses++ {
		if err = b.conflicts.backOff(ctx, f.keys, losses); err == nil {
			err = b.attempt(ctx, f)
		}
	}
	if err != nil {
		for _, c := range calls {
			c.Item.err = err
		}
	}
}

func (b *Backend) attempt(ctx context.Context, f flight) error {
	decided := false
	err := b.store.Update(ctx, f.keys, func(now time.Time, values [][]byte) []Write {
		if decided {
			b.conflicts.note(f.keys, 0)
		}
		if decided = len(values) == len(f.keys); !decided {
			return nil
		}
		return f.decide(now.UnixMicro(), values)
	})
	if err == nil && !decided {
		return errUndecided
	}
	return err
}

// decide runs each call in order, on what those before it have left.
func (f flight) decide(now int64, values [][]byte) []Write {
	slots := make([]slot, len(f.keys))
	var own []*slot
	for _, aboard := range f.calls {
		c := aboard.Item
		if aboard.Left() {
			c.err = errLeft
			continue
		}
		own, c.err = own[:0], nil
		for i, key := range c.keys {
			at, _ := slices.BinarySearch(f.keys, key)
			s := &slots[at]
			if !c.blind {
				c.err = cmp.Or(c.err, s.open(key, values[at], c.charges[i].Rule.Kind))
			}
			own = append(own, s)
		}
		if c.err == nil {
			c.step(own, now)
		}
	}

	var writes []Write
	for i := range slots {
		if w, changed := slots[i].write(f.keys[i], values[i], now); changed {
			writes = append(writes, w)
		}
	}
	return writes
}

func (s *slot) open(key string, value []byte, kind engine.Kind) error {
	if !s.opened {
		s.opened = true
		var err error
		if s.Budget, err = decode(value, kind); err != nil {
			s.err = fmt.Errorf("%w: key %q: %w", backend.ErrUnreadable, key, err)
		}
	}
	return s.err
}

// write returns what replaces old, if anything does.
//
// A budget that a refund has emptied is left to expire and not deleted. It still
// holds its latest time, without which a clock that is behind could spend the
// same span of time again.
func (s *slot) write(key string, old []byte, now int64) (w Write, changed bool) {
	if !s.opened || s.err != nil {
		return w, false
	}
	value := encode(&s.Budget)
	if value == nil {
		return Write{Key: key}, old != nil
	}
	expires := now + max(s.RestAfter(now), 1)
	if s.Rule != nil {
		expires = max(expires, s.At)
	}
	return Write{Key: key, Value: value, Expires: time.UnixMicro(expires).UTC()}, !bytes.Equal(value, old)
}
