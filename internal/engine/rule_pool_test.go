package engine

import (
	"testing"
	"time"

	"github.com/weir/weir/limit"
)

func TestARuleIsNotTakenForAnotherOfTheSameHash(t *testing.T) {
	l := limit.Per(10, time.Second)
	want := RuleFor(FixedWindow, l, StoreTick)
	for name, other := range map[string]*Rule{
		"kind":  RuleFor(SlidingWindow, l, StoreTick),
		"limit": RuleFor(FixedWindow, limit.Per(11, time.Second), StoreTick),
		"tick":  RuleFor(FixedWindow, l, time.Nanosecond),
	} {
		for i := range recent {
			recent[i].Store(other)
		}
		if got := RuleFor(0, l, StoreTick); got != want {
			t.Errorf("beside a rule of another %s: got %+v, want %+v", name, got, want)
		}
	}
}
