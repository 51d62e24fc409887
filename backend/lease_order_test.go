package backend

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/internal/harness"
	"github.com/weir/weir/limit"
)

// A leaseRig is a Client's leases and their store, on a clock that stands at 0.
type leaseRig struct {
	*Memory
	ls    *leases
	trips []context.Context // of each batch that reached the store
}

func newLeaseRig(t *testing.T) *leaseRig {
	t.Helper()
	still := WithClock(clock.NewVirtual(time.Unix(0, 0)))
	r := &leaseRig{Memory: NewMemory(still)}
	c, err := NewClient(r, still, WithLeases(time.Second), WithoutTimeout())
	if err != nil {
		t.Fatal(err)
	}
	r.ls = c.leases
	return r
}

func (r *leaseRig) TakeAll(ctx context.Context, charges []Charge) ([]limit.Decision, error) {
	r.trips = append(r.trips, ctx)
	return r.Memory.TakeAll(ctx, charges)
}

// heat makes c's key hot, with no lease.
func (r *leaseRig) heat(c Charge) (k *hotKey) {
	for range hotCalls {
		k = r.ls.warm(&errand{}, &c)
	}
	return k
}

// lend makes c's key hot, with a lease that has 4 left.
func (r *leaseRig) lend(c Charge) *lease {
	k, l := r.heat(c), leaseOf(4)
	l.charge.Key, l.charge.Limit = c.Key, c.Limit
	k.hear(&l.answer, l)
	return l
}

// ask returns which lines of order were allowed.
func (r *leaseRig) ask(e errand, order ...orderLine) (allowed []bool, err error) {
	decisions := make([]limit.Decision, len(order))
	for i := range order {
		order[i].index, order[i].size = i, order[i].charge.Cost
	}
	defer e.end()
	err = r.ls.ask(&e, order, decisions)
	for _, d := range decisions {
		allowed = append(allowed, d.Allowed)
	}
	return allowed, err
}

// buying returns a line of cost 1 whose key buys 40.
func buying(l limit.Limit) orderLine {
	return orderLine{charge: Charge{Key: "buyer", Limit: l, Cost: 1}, key: &hotKey{asked: 10, room: 8000}}
}

func TestRacersNeitherMintNorLoseAnyOfALease(t *testing.T) {
	const room = 1 << 20
	for change, race := range map[int]func(*lease) bool{
		-1: func(l *lease) bool { return l.spend(&Charge{Cost: 1}, 0, new(limit.Decision)) },
		+1: func(l *lease) bool { return l.unspend(1) },
	} {
		for h := new(harness.Hammer); h.More() && !t.Failed(); {
			l := leaseOf(room)
			done := h.Round(new(harness.Trace), room, func() bool { return race(l) })
			expect(t, "left", int(l.left.Load()), room+change*done)
		}
	}
}

// One charge twice stands for a rival, who spends between the look and the hold.
func TestABatchThatLosesALeaseToARivalSpendsNothing(t *testing.T) {
	r, c := newLeaseRig(t), Charge{Key: "k", Limit: tenASecond, Cost: 3}
	l := r.lend(c)
	expect(t, "decided", r.ls.takeAllLocally([]Charge{c, c}, make([]limit.Decision, 2)), false)
	expect(t, "left", l.left.Load(), 4)
}

func TestAHoldOnALeaseThatClosedIsReportedAsUnspent(t *testing.T) {
	decisions := make([]limit.Decision, 1)
	newLeaseRig(t).ls.release([]leasePart{{held: leaseOf(leaseClosed)}}, []Charge{{Cost: 3}}, decisions)
	expect(t, "decision", decisions[0], limit.Decision{Allowed: true, Used: 6, Remaining: 4})
}

func TestALeaseGoesBackBeforeACostOfTheWholeCapacity(t *testing.T) {
	r, c := newLeaseRig(t), Charge{Key: "k", Limit: tenASecond, Cost: 10}
	l := r.lend(c)
	_, err := r.ls.takeAll(t.Context(), []Charge{c})
	expect(t, "error, left", []any{err, l.left.Load()}, []any{nil, int64(leaseClosed)})
}

func TestAPurchaseIsAskedAgainOnlyIfItWasItselfRefused(t *testing.T) {
	for name, c := range map[string]struct {
		buyer, other limit.Limit
		allowed      []bool
		trips        int
	}{
		"too large":            {tenASecond, tenASecond, []bool{true, true}, 2},
		"the other is refused": {limit.Per(100, time.Second), limit.Per(0, time.Second), []bool{true, false}, 1},
	} {
		r := newLeaseRig(t)
		other := orderLine{charge: Charge{Key: "other", Limit: c.other, Cost: 1}, key: new(hotKey)}
		allowed, err := r.ask(r.ls.newErrand(t.Context()), buying(c.buyer), other)
		expect(t, name, []any{allowed, err, len(r.trips)}, []any{c.allowed, nil, c.trips})
	}
}

func TestNothingIsSentForNoOrderNorOnceTimeIsUp(t *testing.T) {
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	r := newLeaseRig(t)
	_, err := r.ask(r.ls.newErrand(t.Context()))
	expect(t, "error, trips for no order", []any{err, len(r.trips)}, []any{nil, 0})

	other := orderLine{charge: Charge{Key: "other", Limit: tenASecond, Cost: 1}}
	_, err = r.ask(r.ls.newErrand(gone), other, orderLine{charge: Charge{Key: "third"}})
	expect(t, "canceled, trips", []any{errors.Is(err, context.Canceled), len(r.trips)}, []any{true, 0})

	_, err = r.ask(errand{caller: t.Context(), ctx: t.Context(), timeout: 1}, buying(tenASecond), other)
	expect(t, "timed out, trips", []any{errors.Is(err, context.DeadlineExceeded), len(r.trips)}, []any{true, 1})
}

func TestACallThatBuysNothingCanBeWithdrawn(t *testing.T) {
	r := newLeaseRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := r.ask(r.ls.newErrand(ctx), orderLine{charge: Charge{Key: "a"}}, orderLine{charge: Charge{Key: "b"}})
	cancel()
	expect(t, "error, withdrawn", []any{err, r.trips[0].Err() != nil}, []any{nil, true})
}

func TestAnAnswerIsBelievedForALifeUnlessAWaitOrItsLeasesWindowEndsFirst(t *testing.T) {
	const retry, reset = 5 * time.Millisecond, 20 * time.Millisecond
	for name, c := range map[string]struct {
		allowed, spent bool
		size           int
		want           time.Duration
	}{
		"a refusal":             {false, false, 1, retry},
		"a purchase":            {true, true, 5, reset - time.Microsecond},
		"a purchase not spent":  {true, false, 5, time.Second},
		"an admission, no more": {true, true, 1, time.Second},
	} {
		o := orderLine{charge: Charge{Limit: tenASecond, Cost: 1}, key: new(hotKey), size: c.size}
		d := limit.Decision{Allowed: c.allowed, RetryAfter: retry, ResetAfter: reset}
		newLeaseRig(t).ls.record(&o, &answer{charge: o.charge, decision: d}, c.spent, &d)
		expect(t, name, time.Duration(o.key.heard.Load().until), c.want)
	}
}

func TestCallsOnDifferentKeysHeatNone(t *testing.T) {
	r := newLeaseRig(t)
	for i := range 2 * hotCalls {
		r.ls.warm(&errand{}, &Charge{Key: strconv.Itoa(i), Limit: tenASecond})
	}
	expect(t, "hot keys", r.ls.count.Load(), 0)
}

func TestPeeksUnderAnotherLimitDoNotMakeAKeyHotTwice(t *testing.T) {
	r := newLeaseRig(t)
	r.heat(Charge{Key: "k", Limit: tenASecond})
	r.heat(Charge{Key: "k", Limit: limit.Per(1, time.Second), Peek: true})
	expect(t, "hot keys", r.ls.count.Load(), 1)
}

func TestOnlyTheExcessOfASettlementCountsAgainstTheStoresRoom(t *testing.T) {
	r, c := newLeaseRig(t), Charge{Key: "k", Limit: tenASecond, Cost: 3}
	l := r.lend(c)
	err := r.ls.settle(t.Context(), c, l.decision, c.Cost+l.decision.Remaining)
	expect(t, "error, left", []any{err, l.left.Load()}, []any{nil, int64(4)})
}

func TestAResetCoolsAHotKeyThatHasNoLease(t *testing.T) {
	r, c := newLeaseRig(t), Charge{Key: "k", Limit: tenASecond}
	r.heat(c)
	err := r.ls.reset(t.Context(), c)
	expect(t, "error, hot keys", []any{err, r.ls.count.Load()}, []any{nil, int32(0)})
}

func TestALongLullDoesNotHideNewDemand(t *testing.T) {
	k := &hotKey{asked: 1, room: 8000}
	for range 20 {
		k.size(1, 1e6, 100)
	}
	expect(t, "size", k.size(1, 1e6, 100), 20)
}
