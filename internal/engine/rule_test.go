package engine_test

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/limit"
)

func TestAStoresBucketScalesItsRateOnlyWhereThatIsNeededAndExact(t *testing.T) {
	longest := time.Duration(engine.MaxUsed)
	for period, want := range map[time.Duration][2]int64{
		2000:        {3, 2},
		1500:        {3000, 1500},
		longest - 1: {3000, engine.MaxUsed - 1},
		longest + 1: {3, engine.MaxUsed/1000 + 1},
	} {
		r := engine.RuleFor(engine.TokenBucket, limit.Per(3, period), engine.StoreTick)
		equal(t, "count and period", [2]int64{r.Count, r.Period}, want)
	}
}

func TestTicksAndTimeAreInverse(t *testing.T) {
	for _, tick := range []time.Duration{1, engine.StoreTick} {
		r := engine.RuleFor(0, limit.Per(1, time.Second), tick)
		equal(t, "ticks", r.Ticks(r.Time(12345)), 12345)
	}
}

func TestALeakyBucketHoldsOneUnlessItsLimitAdmitsAllOrNothing(t *testing.T) {
	for text, want := range map[string]int{"9/s": 1, "9/s burst 4": 4, "0/s": 0, "unlimited": limit.Unlimited().Count()} {
		equal(t, text, engine.Capacity(engine.LeakyBucket, limit.MustParse(text)), want)
	}
}
