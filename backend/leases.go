package backend

import (
	"context"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/nanotime"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/limit"
)

// maxHotKeys bounds the memory of leases. Further keys go to the store on every call.
const maxHotKeys = 1 << 16

// leases answers for hot keys from what it has bought or heard, and asks the
// store for the rest. Its methods take valid arguments, unless they say otherwise.
type leases struct {
	store *guardedStore
	clock nanotime.Clock
	life  time.Duration

	seed  maphash.Seed
	keys  *table.Table[hotKey]
	count atomic.Int32
	heat  heatMap
}

func newLeases(s *guardedStore, o *clientOptions) *leases {
	return &leases{
		store: s,
		clock: nanotime.Of(o.clock),
		life:  o.leaseLife,
		seed:  maphash.MakeSeed(),
		keys:  table.New(func(k *hotKey) uint64 { return k.hash }),
	}
}

// find returns the hotKey of c's budget, under whatever limit, or nil.
func (ls *leases) find(c *Charge) (k *hotKey, hash uint64) {
	hash = memoryHash(ls.seed, c)
	return ls.keys.Shard(hash).Find(hash, func(k *hotKey) bool { return k.is(c) }), hash
}

// takeLocally decides c if that needs no store. It takes no lock. A charge that
// equals a hot key's in all but a cost of 0 or more is valid, so c need not be.
func (ls *leases) takeLocally(c *Charge, d *limit.Decision) bool {
	k, _ := ls.find(c)
	if k == nil || k.name.Limit != c.Limit || c.Cost < 0 {
		return false
	}
	l, now := k.lease.Load(), ls.clock.Nanos()
	if l != nil && l.spend(c, now, d) {
		return true
	}
	return k.recall(c, now, d) && !d.Allowed
}

// takeAllLocally decides a batch if leases cover all of it, or if one charge is
// known to stop it and all the others can be answered for.
func (ls *leases) takeAllLocally(charges []Charge, decisions []limit.Decision) bool {
	parts := make([]leasePart, 0, 8)
	now, vetoed := ls.clock.Nanos(), false
	for i := range charges {
		c, d := &charges[i], &decisions[i]
		k, _ := ls.find(c)
		if k == nil || k.name.Limit != c.Limit || !k.recall(c, now, d) {
			return false
		}
		vetoed = vetoed || !d.Allowed && !c.DryRun
		parts = append(parts, leasePart{key: k})
	}
	if vetoed {
		return true
	}
	for i := range parts {
		if decisions[i].Allowed && !parts[i].hold(&charges[i], now, &decisions[i]) {
			ls.release(parts[:i], charges, decisions)
			return false
		}
	}
	return true
}

// warm returns the hotKey for c, or nil if it is cold. If c changes the limit,
// that ends what was bought under the old one.
func (ls *leases) warm(e *errand, c *Charge) *hotKey {
	k, hash := ls.find(c)
	if k != nil && k.name.Limit == c.Limit {
		return k
	}
	if k != nil && !c.Peek {
		ls.giveBack(e, k, ls.drop(k))
	}
	since, hot := ls.heat.count(hash, c.Limit, ls.clock.Nanos(), ls.life)
	if !hot {
		return nil
	}
	shard := ls.keys.Shard(hash)
	shard.Lock()
	defer shard.Unlock()
	if k, _ := ls.find(c); k != nil || ls.count.Load() >= maxHotKeys {
		return nil
	}
	// Only the count of calls is known, so the demand is that of the smallest cost.
	k = &hotKey{name: *c, hash: hash, asked: hotCalls, since: since}
	shard.Insert(hash, k)
	ls.count.Add(1)
	ls.dropWhenIdle(k)
	return k
}

// dropWhenIdle looks at k every other life. A key in use asks the store more often.
func (ls *leases) dropWhenIdle(k *hotKey) {
	ls.clock.AfterFunc(2*ls.life, func() {
		if k.idle() {
			ls.drop(k)
		} else {
			ls.dropWhenIdle(k)
		}
	})
}

// drop forgets k, and returns its lease, whose timer still gives back what is left.
func (ls *leases) drop(k *hotKey) *lease {
	shard := ls.keys.Shard(k.hash)
	shard.Lock()
	defer shard.Unlock()
	if shard.Delete(k.hash, k) {
		ls.count.Add(-1)
	}
	return k.drop()
}

// giveBack closes l, which may be nil, and returns what is left of it to the store.
// That goes on if the errand is given up. If it fails, the budget is only lost.
func (ls *leases) giveBack(e *errand, k *hotKey, l *lease) {
	if l == nil {
		return
	}
	if unspent := k.close(l); unspent > 0 {
		_, _ = launch(func() (none struct{}, err error) { return none, ls.refund(l, unspent) }).await(e.bounded(), nil)
	}
}

func (ls *leases) refund(l *lease, amount int) error {
	return ls.store.settle(context.Background(), l.charge, l.decision, l.charge.Cost-amount)
}

// refundLater refunds what amount returns after d.
func (ls *leases) refundLater(l *lease, d time.Duration, amount func() int) {
	ls.clock.AfterFunc(d, func() {
		defer dropPanic()
		if n := amount(); n > 0 {
			_ = ls.refund(l, n)
		}
	})
}

// change makes a change to c's budget in the store. If outdates then says so,
// what is known of the budget is dropped. That comes last, so that it also
// catches a purchase that was under way.
func (ls *leases) change(ctx context.Context, c *Charge, send func() error, outdates func(*hotKey) bool) error {
	e := ls.newErrand(ctx)
	defer e.end()
	err := send()
	if k, _ := ls.find(c); k != nil && outdates(k) {
		ls.giveBack(&e, k, ls.drop(k))
	}
	return err
}

func (ls *leases) settle(ctx context.Context, c Charge, d limit.Decision, actual int) error {
	send := func() error { return ls.store.settle(ctx, c, d, actual) }
	return ls.change(ctx, &c, send, func(k *hotKey) bool { return k.settled(actual - c.Cost) })
}

func (ls *leases) block(ctx context.Context, c Charge, d time.Duration) error {
	return ls.change(ctx, &c, func() error { return ls.store.block(ctx, c, d) }, func(*hotKey) bool { return true })
}

func (ls *leases) reset(ctx context.Context, c Charge) error {
	var err error
	send := func() error {
		err = ls.store.reset(ctx, c)
		return err
	}
	return ls.change(ctx, &c, send, func(k *hotKey) bool {
		if l := k.lease.Load(); l != nil && err == nil {
			k.close(l) // the store has forgotten it, so a refund would come out of later usage
		}
		return true
	})
}
