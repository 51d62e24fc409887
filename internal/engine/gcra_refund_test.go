package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/u128"
)

func TestABucketRemembersOnlyTheRefundsThatCanMatter(t *testing.T) {
	b := &bench{kind: engine.TokenBucket}
	drained := b.spend(t, "10/10s", 1)
	b.spend(t, "10/10s", 9)(5)
	b.pass(2 * time.Second)
	drained(0)
	equal(t, "refunds after one of nothing", len(b.More.Refunds), 1)
	b.pass(time.Minute)
	b.spend(t, "10/10s", 1)
	equal(t, "refunds after rest", len(b.More.Refunds), 0)
}

func TestARefundAheadStillCountsUnderAnotherPeriod(t *testing.T) {
	b := &bench{kind: engine.TokenBucket}
	first, second := b.spend(t, "10/10s", 5), b.spend(t, "10/10s", 5)
	first(0)
	b.pass(4 * time.Second)
	b.Wait(b.charge("10/ms", 0).Rule, b.now, 1) // only asks, so it must not restate the refund
	b.spend(t, "20/20s", 9)
	second(0)
	equal(t, "used", b.Used(b.now), 9)
}

func TestOneRefundTooManyMergesTheOldestPairThatNewerOnesOutweigh(t *testing.T) {
	for name, c := range map[string]struct {
		oldest uint64
		pair   int
	}{"all alike": {oldest: 1, pair: 0}, "the oldest is large": {oldest: 100, pair: 1}} {
		b := &bench{kind: engine.TokenBucket, now: 100}
		var want []engine.Refund
		for i := range int64(engine.MaxRefunds - 1) {
			want = append(want, engine.Refund{Charged: 50 - i, Done: 60 + i, Level: u128.Int{Lo: 1}})
		}
		want[0].Level.Lo = c.oldest
		settles := []func(int64){b.spend(t, "10/ns", 1), b.spend(t, "10/ns", 1)}
		b.More = engine.NewMore()
		b.More.Refunds = slices.Clone(want)
		newest := engine.Refund{Charged: 100, Done: 100, Level: u128.Int{Lo: 1}}

		settles[0](0)
		want = append(want, newest)
		equal(t, name+", at the most", b.More.Refunds, want)

		settles[1](0)
		second := want[c.pair+1]
		second.Level.Lo = 2
		equal(t, name+", beyond it", b.More.Refunds, append(slices.Replace(want, c.pair, c.pair+2, second), newest))
	}
}
