package engine_test

import (
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/limit"
)

// A bench is a budget with a time, at a tick of 1 ns.
type bench struct {
	engine.Budget
	kind engine.Kind
	now  int64
}

func (b *bench) pass(d time.Duration) { b.now += int64(d) }

func (b *bench) charge(text string, cost int64) engine.Charge {
	return engine.Charge{Rule: engine.RuleFor(b.kind, limit.MustParse(text), 1), Cost: cost}
}

func (b *bench) take(text string, cost int64) limit.Decision {
	return b.Take(b.charge(text, cost), b.now)
}

// spend takes cost, and returns a function that settles it.
func (b *bench) spend(t *testing.T, text string, cost int64) func(actual int64) {
	t.Helper()
	c := b.charge(text, cost)
	d := b.Take(c, b.now)
	equal(t, "admitted", d.Allowed, true)
	return func(actual int64) { b.Settle(engine.NewReceipt(c, d), b.now, actual) }
}

// eachKind runs f for every algorithm that has the limit's count as its capacity.
func eachKind(t *testing.T, f func(t *testing.T, b *bench)) {
	for name, k := range map[string]engine.Kind{
		"bucket": engine.TokenBucket, "fixed": engine.FixedWindow, "sliding": engine.SlidingWindow, "log": engine.SlidingLog,
	} {
		t.Run(name, func(t *testing.T) { f(t, &bench{kind: k}) })
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func TestANewLimitKeepsTheUsage(t *testing.T) {
	for text, remaining := range map[string]int{"100000/day": 99100, "100/day": 0, "1000/s": 100, "1000/month": 100, "0/s": 0} {
		eachKind(t, func(t *testing.T, b *bench) {
			b.spend(t, "1000/day", 900)
			b.pass(5 * time.Second)
			d := b.take(text, 0)
			equal(t, text, [2]int{d.Used, d.Remaining}, [2]int{900, remaining})
		})
	}
}

func TestUsageDrainsAtTheOldRateUntilTheChange(t *testing.T) {
	b := &bench{kind: engine.TokenBucket}
	b.spend(t, "10/10s", 10)
	b.pass(2500 * time.Millisecond)
	equal(t, "rest", b.take("100/s", 0).ResetAfter, 75*time.Millisecond)
}

func TestRetryAfterIsTightAcrossAChangeOfLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := rapid.SampledFrom(kinds).Draw(t, "kind")
		var b engine.Budget
		var now int64
		for range 12 {
			r := engine.RuleFor(k, limit.Per(rapid.IntRange(1, 5).Draw(t, "count"), time.Duration(rapid.IntRange(1, 40).Draw(t, "period"))), 1)
			now += rapid.Int64Range(-3, 9).Draw(t, "step")
			c := engine.Charge{Rule: r, Cost: rapid.Int64Range(1, r.Capacity).Draw(t, "cost")}
			if wait := int64(b.Take(c, now).RetryAfter); wait > 0 && (b.Vetoes(c, now+wait) || !b.Vetoes(c, now+wait-1)) {
				t.Fatalf("RetryAfter %d is not tight", wait)
			}
		}
	})
}

func TestUsageOutlivesASpellWithoutALimit(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bench) {
		equal(t, "unlimited", b.take("unlimited", 5).Remaining, math.MaxInt)
		b.spend(t, "10/day", 7)
		b.spend(t, "unlimited", 1000)(2000)
		b.Spend(b.charge("unlimited", 0).Rule, b.now, 5)
		equal(t, "remaining", b.take("10/day", 0).Remaining, 3)
	})
}

func TestAPeekChangesNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bench) {
		b.spend(t, "10/day", 7)
		b.pass(time.Minute)
		before := b.take("10/day", 0)
		for cost, fits := range map[int64]bool{3: true, 4: false} {
			c := b.charge("10/s", cost)
			c.Peek, c.BlockFor = true, 5
			equal(t, "fits", b.Take(c, b.now).Allowed, fits)
		}
		equal(t, "after", b.take("10/day", 0), before)
	})
}

func TestAVetoedChargeAnswersForItselfAndSpendsNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bench) {
		d := b.Decide(b.charge("10/day", 4), 0, false)
		equal(t, "decision", d, limit.Decision{Allowed: true, Remaining: 10, At: time.Unix(0, 0), Limit: d.Limit})
		c := b.charge("10/day", 11)
		equal(t, "vetoes", b.Vetoes(c, 0), true)
		c.DryRun = true
		equal(t, "a dry run vetoes", b.Vetoes(c, 0), false)
	})
}

func TestARefusalBlocksOnceAndKeepsTheUsage(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bench) {
		c := b.charge("2/s", 3)
		c.BlockFor = int64(time.Hour)
		equal(t, "never", b.Take(c, b.now).RetryAfter, limit.Never)
		b.spend(t, "2/s", 1)

		c.Cost = 2
		want := limit.Decision{Used: 1, RetryAfter: time.Hour, ResetAfter: time.Hour, At: time.Unix(0, 0), Limit: c.Rule.Limit}
		equal(t, "the refusal", b.Take(c, b.now), want)
		b.pass(time.Minute)
		b.Block(b.now, 1)
		want = limit.Decision{Blocked: true, RetryAfter: 59 * time.Minute, ResetAfter: 59 * time.Minute, At: time.Unix(60, 0), Limit: c.Rule.Limit}
		equal(t, "during the block", b.Take(c, b.now), want)
		equal(t, "rest", b.RestAfter(b.now), int64(59*time.Minute))
		equal(t, "a cost that never fits is blocked", b.take("2/s", 3).Blocked, false)
		b.pass(59 * time.Minute)
		b.spend(t, "2/s", 2)
	})
}

func TestAStoreRoundsAWindowsPeriodUp(t *testing.T) {
	r := engine.RuleFor(engine.SlidingLog, limit.Per(1, 1500), engine.StoreTick)
	var b engine.Budget
	equal(t, "rest", b.Take(engine.Charge{Rule: r, Cost: 1}, 0).ResetAfter, 2*time.Microsecond)
}

func TestAStoresLogIsBoundedAndNeverEarly(t *testing.T) {
	const n = 5 * engine.ExactEntries
	r := engine.RuleFor(engine.SlidingLog, limit.Per(n, n*time.Microsecond), engine.StoreTick)
	var b engine.Budget
	for now := range int64(n) {
		b.Spend(r, now, 1)
	}
	equal(t, "entries", len(b.Live()), engine.ExactEntries+(n-engine.ExactEntries)/5)
	equal(t, "used while exact", b.Used(n+99), n-100)
	equal(t, "used within a slice", b.Used(n+engine.ExactEntries+3), n-engine.ExactEntries)
	equal(t, "used after it", b.Used(n+engine.ExactEntries+4), n-engine.ExactEntries-5)
}

func TestSpansStopShortOfNever(t *testing.T) {
	r := engine.RuleFor(0, limit.Per(1, time.Second), engine.StoreTick)
	equal(t, "Later", engine.Later(math.MaxInt64-5, 10), engine.Never-1)
	equal(t, "Later", engine.Later(math.MaxInt64-5, 5), engine.Never-1)
	equal(t, "Between", engine.Between(math.MinInt64, math.MaxInt64), engine.Never-1)
	equal(t, "Span", r.Duration(r.Span(limit.Never)), engine.Century)
	equal(t, "Duration", r.Duration(engine.Never-1), limit.Never.Truncate(time.Microsecond))
}

func TestUnsetIsAFixedWindowUnlessThereIsABurst(t *testing.T) {
	equal(t, "plain", engine.Resolve(0, limit.MustParse("5/s")), engine.FixedWindow)
	equal(t, "burst", engine.Resolve(0, limit.MustParse("5/s burst 2")), engine.TokenBucket)
}

func TestAnIgnoredPartOfALimitIsAnError(t *testing.T) {
	for _, k := range kinds {
		for part, text := range map[string]string{"burst": "5/s burst 2", "zone": "5/day in Asia/Tokyo"} {
			err := engine.Check(k, limit.MustParse(text))
			honoured := part == "burst" && k.IsBucket() || part == "zone" && k == engine.FixedWindow
			if honoured != (err == nil) || err != nil && !strings.Contains(err.Error(), "has a "+part) {
				t.Errorf("Check(%d, %s) = %v", k, text, err)
			}
		}
	}
}

func TestARefusalBringsItsLimitOnlyIfUsageWouldDrainOtherwise(t *testing.T) {
	for _, c := range []struct {
		kind    engine.Kind
		text    string
		changes bool
	}{
		{engine.TokenBucket, "10/day", false},
		{engine.TokenBucket, "10/day burst 5", false},
		{engine.TokenBucket, "5/day", true},
		{engine.FixedWindow, "5/day", false},
		{engine.FixedWindow, "10/day in Asia/Tokyo", true},
		{engine.SlidingWindow, "5/day", false},
		{engine.SlidingLog, "5/day", false},
		{engine.SlidingLog, "10/hour", true},
	} {
		b := &bench{kind: c.kind}
		b.spend(t, "10/day", 10)
		before := b.Budget
		b.pass(time.Second)
		equal(t, "allowed", b.take(c.text, 1).Allowed, false)
		equal(t, c.text+" changes the budget", b.Budget != before, c.changes)
	}
	b := &bench{kind: engine.SlidingWindow}
	b.spend(t, "10/day", 10)
	before := b.Budget
	b.pass(25 * time.Hour)
	b.take("5/day", 1)
	equal(t, "a refusal in the next window changes the budget", b.Budget != before, false)
}

func TestAChargeThatFitsStartsNoBlockWhenItsBatchFails(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bench) {
		c := b.charge("10/s", 1)
		c.BlockFor = 50
		b.Decide(c, 0, false)
		equal(t, "rest", b.RestAfter(0), 0)
	})
}

func TestARefusalDuringABlockDoesNotExtendIt(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bench) {
		b.spend(t, "1/min", 1)
		c := b.charge("1/min", 1)
		c.BlockFor = int64(time.Hour)
		b.Take(c, 0)
		equal(t, "RetryAfter", b.Take(c, int64(time.Second)).RetryAfter, time.Hour-time.Second)
	})
}

func TestAUsageTooLargeForAnIntIsTheLargestInt(t *testing.T) {
	equal(t, "Int", int64(engine.Int(engine.MaxUsed)), min(engine.MaxUsed, math.MaxInt))
}
