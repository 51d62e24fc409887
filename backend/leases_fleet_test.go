package backend_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

// A ledgerStore adds up what a Memory has granted and not had back.
type ledgerStore struct {
	*backend.Memory
	granted map[string]int
	reply   func() // the time that passes after a decision
}

func (s *ledgerStore) Take(ctx context.Context, key string, l limit.Limit, cost int) (limit.Decision, error) {
	decisions, err := s.TakeAll(ctx, []backend.Charge{{Key: key, Limit: l, Cost: cost}})
	return decisions[0], err
}

func (s *ledgerStore) TakeAll(ctx context.Context, charges []backend.Charge) ([]limit.Decision, error) {
	decisions, err := s.Memory.TakeAll(ctx, charges)
	book(s.granted, charges, decisions)
	s.reply()
	return decisions, err
}

func (s *ledgerStore) Settle(ctx context.Context, c backend.Charge, d limit.Decision, actual int) error {
	s.granted[c.Key] += actual - c.Cost
	return s.Memory.Settle(ctx, c, d, actual)
}

// book adds what a batch spent to totals.
func book(totals map[string]int, charges []backend.Charge, decisions []limit.Decision) {
	for i, c := range charges {
		if !decisions[i].Allowed && !c.DryRun {
			return
		}
	}
	for i, c := range charges {
		if decisions[i].Allowed && !c.Peek {
			totals[c.Key] += c.Cost
		}
	}
}

// A skewedClock runs with a Virtual, but shows another time.
type skewedClock struct {
	*clock.Virtual
	skew time.Duration
}

func (c skewedClock) Now() time.Time { return c.Virtual.Now().Add(c.skew) }

type leasingFleet struct {
	clock   *clock.Virtual // the store's
	store   *ledgerStore
	clients []*backend.Client
}

func newLeasingFleet(t fataler, life time.Duration, skews []time.Duration) leasingFleet {
	f := leasingFleet{clock: clock.NewVirtual(storeTime)}
	f.store = &ledgerStore{backend.NewMemory(backend.WithClock(f.clock)), map[string]int{}, func() {}}
	for _, skew := range skews {
		f.clients = append(f.clients, newClient(t, f.store,
			backend.WithLeases(life), backend.WithClock(skewedClock{f.clock, skew}), backend.WithoutTimeout()))
	}
	return f
}

func drawSpan(low, high time.Duration) *rapid.Generator[time.Duration] {
	return rapid.Map(rapid.Int64Range(int64(low), int64(high)), func(n int64) time.Duration { return time.Duration(n) })
}

func TestAFleetAdmitsOnlyWhatTheStoreGranted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		life := drawSpan(10*time.Millisecond, 2*time.Second).Draw(t, "life")
		f := newLeasingFleet(t, life, rapid.SliceOfN(drawSpan(-time.Hour, time.Hour), 1, 3).Draw(t, "skews"))
		strategies := rapid.SliceOfN(rapid.IntRange(0, 5), 2, 2).Draw(t, "strategies")
		admitted := map[string]int{}
		for range rapid.IntRange(1, 20).Draw(t, "bursts") {
			c := f.clients[rapid.IntRange(0, len(f.clients)-1).Draw(t, "client")]
			var charges []backend.Charge
			for _, key := range rapid.SampledFrom([][]int{{0}, {1}, {0, 1}}).Draw(t, "keys") {
				odd := rapid.IntRange(0, 19).Draw(t, "oddity")
				ch := backend.Charge{
					Key: fmt.Sprint(key), Strategy: strategy.Strategy(strategies[key]), Limit: limit.Per(300, time.Second),
					Cost: rapid.IntRange(0, 4).Draw(t, "cost"), Peek: odd == 19, DryRun: odd == 18,
				}
				switch odd {
				case 17:
					ch.Limit = limit.Per(200, time.Second)
				case 16:
					ch.BlockFor = life
				case 15:
					noError(t, c.Block(context.Background(), ch, life))
				}
				charges = append(charges, ch)
			}
			for range rapid.SampledFrom([]int{20, 60, 1}).Draw(t, "calls") {
				book(admitted, charges, decideAll(t, c, charges...))
				for key, n := range admitted {
					if n > f.store.granted[key] {
						t.Fatalf("key %s: %d admitted, and only %d granted", key, n, f.store.granted[key])
					}
				}
			}
			f.clock.Advance(drawSpan(0, 2*life).Draw(t, "pause"))
		}
		f.clock.Advance(life)
		for key, n := range f.store.granted {
			wantEqual(t, "granted, once all leases have ended", n, admitted[key])
		}
	})
}

func TestNoFixedWindowHoldsMoreThanItsCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const count, period = 200, 100 * time.Millisecond
		l := limit.Per(count, period)
		life := drawSpan(period/4, 3*period).Draw(t, "life")
		f := newLeasingFleet(t, life, rapid.SliceOfN(drawSpan(-time.Hour, time.Hour), 2, 3).Draw(t, "skews"))
		latency := time.Duration(rapid.IntRange(0, 3).Draw(t, "latency")) * time.Millisecond
		f.store.reply = func() { f.clock.Advance(latency) }
		windows := map[time.Time]int{}
		for range rapid.IntRange(1, 12).Draw(t, "bursts") {
			c := f.clients[rapid.IntRange(0, len(f.clients)-1).Draw(t, "client")]
			for range rapid.SampledFrom([]int{12, 40, 220}).Draw(t, "calls") {
				start, _ := l.Window(f.clock.Now())
				if decide(t, c, "k", l, 1).Allowed {
					if windows[start]++; windows[start] > count {
						t.Fatalf("the window from %v holds %d", start, windows[start])
					}
				}
			}
			f.clock.Advance(time.Duration(rapid.IntRange(0, 10).Draw(t, "pause")) * period / 10)
		}
	})
}

func TestALeaseEndsWithItsWindowThoughTheReplyWasSlow(t *testing.T) {
	for _, st := range []strategy.Strategy{strategy.FixedWindow, strategy.SlidingWindow, strategy.SlidingLog} {
		f := newLeasingFleet(t, time.Hour, []time.Duration{-time.Minute})
		ch := backend.Charge{Limit: limit.Per(1000, time.Second), Strategy: st, Cost: 1}
		f.store.reply = func() {
			if f.store.granted[""] > 20 {
				f.clock.Advance(300 * time.Millisecond)
			}
		}
		for f.clock.Now().Equal(storeTime) {
			decideAll(t, f.clients[0], ch)
		}
		f.clock.Advance(699 * time.Millisecond)
		wantEqual(t, "decided, just before the end, at", decideAll(t, f.clients[0], ch)[0].At, storeTime)
		f.clock.Advance(time.Millisecond)
		wantEqual(t, "decided, at the end, at", decideAll(t, f.clients[0], ch)[0].At, storeTime.Add(time.Second))
	}
}

func TestAFleetCanUseItsBudgetAndNobodyStarves(t *testing.T) {
	const count, seconds = 1000, 5
	for _, st := range []strategy.Strategy{strategy.TokenBucket, strategy.FixedWindow, strategy.SlidingWindow, strategy.SlidingLog} {
		for _, busy := range []int{1, 10} {
			t.Run(fmt.Sprint(st, " with ", busy, " busy"), func(t *testing.T) {
				f := newLeasingFleet(t, leaseLife, make([]time.Duration, 10))
				exact := backend.NewMemory(backend.WithClock(f.clock))
				ch := backend.Charge{Limit: limit.Per(count, time.Second), Strategy: st, Cost: 1}
				passed, total, possible := make([]int, 10), 0, 0
				for tick := range seconds * 2000 {
					// A busy instance alone asks for twice the limit, and each of ten for 0.4 of it.
					askers := []int{0}
					if busy == 10 {
						askers = []int{tick * 3 % 10, (tick*3 + tick/10) % 10}
					} else if tick%7 == 0 {
						askers = []int{1 + tick/7%9, 0}
					}
					for _, i := range askers {
						if decideAll(t, f.clients[i], ch)[0].Allowed {
							passed[i]++
							total++
						}
						if decideAll(t, exact, ch)[0].Allowed {
							possible++
						}
					}
					f.clock.Advance(time.Second / 2000)
				}
				if total < possible*95/100 {
					t.Errorf("%d admitted, and without leases %d", total, possible)
				}
				// A quiet instance asks 160 times, and a fair part for one of ten is 500.
				if least := map[int]int{1: 20, 10: 200}[busy]; slices.Min(passed) < least {
					t.Errorf("admitted by each: %v, want %d at least", passed, least)
				}
			})
		}
	}
}
