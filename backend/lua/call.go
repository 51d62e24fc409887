package lua

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/internal/coalesce"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/limit"
)

const (
	// maxWeight bounds a flight, during which the server does nothing else. A
	// step weighs 1, and 1 more for every bytesPerWeight of its key.
	maxWeight      = 256
	bytesPerWeight = 1024

	// maxCalendars is how many a call sends. The second is made for the store's
	// own time, so a third is needed only if its clock jumps by days in between.
	maxCalendars = 4
)

// A step is one thing for the script to do to one budget.
type step struct {
	engine.Charge // of a settlement, Cost is the difference from the receipt's
	op            op
	key           string
	receipt       *engine.Receipt
	// around is the time that a calendar must cover, if it is known.
	around      int64
	knowsAround bool

	answer answer
}

// settlement returns the step that corrects s, which was admitted as d, and
// whether there is anything to correct.
func (s step) settlement(d limit.Decision, actual int64) (step, bool) {
	r := engine.NewReceipt(s.Charge, d)
	r.At = max(-1<<52, min(r.At, 1<<52)) // exact as a double, whatever d says
	s.op, s.receipt, s.Cost = opSettle, &r, min(actual-r.Cost, engine.MaxUsed)
	return s, s.Cost != 0 && s.Rule.Meters()
}

// A call is steps of one lane that go in one script run.
type call struct {
	steps []step
	// batch makes the steps all or nothing, and vetoed makes it nothing.
	batch, vetoed bool

	now int64 // by the store's clock
	err error

	one [1]step // room for the usual steps
}

var singles = sync.Pool{New: func() any { return new(call) }}

func single(s step) *call {
	c := singles.Get().(*call)
	*c = call{one: [1]step{s}}
	c.steps = c.one[:]
	return c
}

// errLeft marks a call that was not sent because its context had ended.
var errLeft = errors.New("lua: the caller has left")

// do sends c, and again for as long as the script turns it away, unchanged, for
// a calendar that misses the store's time.
func (b *Backend) do(ctx context.Context, c *call) error {
	for range maxCalendars {
		if err := b.send(ctx, c); err != nil {
			return err
		}
		stale := false
		for i := range c.steps {
			switch s := &c.steps[i]; s.answer.status {
			case statusUnreadable:
				return fmt.Errorf("%w: key %.128q is damaged, of another type, or of an unknown format version", backend.ErrUnreadable, s.key)
			case statusStale:
				stale, s.around, s.knowsAround = true, s.answer.used, true
			default:
			}
		}
		if !stale {
			return nil
		}
		b.skew.Store(c.now - time.Now().UnixMicro())
	}
	return fmt.Errorf("lua: the store's clock left the calendar window %d times in one call", maxCalendars)
}

// send puts c on a flight. After an error, c may still be in use.
func (b *Backend) send(ctx context.Context, c *call) error {
	weight := 0
	for i := range c.steps {
		weight += 1 + len(c.steps[i].key)/bytesPerWeight
	}
	if err := b.flights.Do(ctx, c, weight, b.lane(c.steps[0].key)); err != nil {
		return err
	}
	if c.err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return c.err
}

// lane returns what the keys of one script run have in common.
func (b *Backend) lane(key string) string {
	if !b.sharded {
		return ""
	}
	return key[len(b.prefix):strings.IndexByte(key, '}')]
}

// fly runs the script once for all the calls.
func (b *Backend) fly(ctx context.Context, aboard []*coalesce.Call[*call]) {
	r := newRequest(b.skew.Load())
	defer r.free()
	for _, c := range aboard {
		if c.Left() {
			c.Item.err = errLeft
		} else {
			r.add(c.Item)
		}
	}
	if len(r.calls) == 0 {
		return
	}
	keys, args := r.encode()
	reply, err := b.runner.Run(ctx, script(), keys, args)
	if err == nil {
		err = decode(reply, r.calls)
	}
	if err != nil {
		err = fmt.Errorf("lua: run the script: %w", err)
		for _, c := range r.calls {
			c.err = err
		}
	}
}

// decision returns the answer to step i, which is a charge.
func (c *call) decision(i int) limit.Decision {
	r, a := c.steps[i].Rule, c.steps[i].answer
	d := limit.Decision{
		Allowed:    a.status == statusAllowed,
		Blocked:    a.status == statusBlocked && a.wait != engine.Never,
		Used:       engine.Int(a.used),
		RetryAfter: r.Duration(a.wait),
		ResetAfter: r.Duration(a.rest),
		At:         r.Time(c.now),
		Limit:      r.Limit,
	}
	switch {
	case a.status == statusBlocks || a.status == statusBlocked:
	case r.Limit.IsUnlimited():
		d.Remaining = math.MaxInt
	default:
		d.Remaining = int(max(r.Capacity-a.used, 0))
	}
	return d
}
