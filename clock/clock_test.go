package clock_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/clock"
)

func TestSystemIsEqualAtEveryCall(t *testing.T) {
	if a, b := clock.System(), clock.System(); a != b {
		t.Errorf("%#v != %#v", a, b)
	}
}

func TestSystemFollowsPackageTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, began := clock.System(), time.Now()
		if !c.AfterFunc(time.Second, func() { t.Error("a stopped timer ran") }).Stop() {
			t.Error("Stop of a pending timer = false")
		}
		ran := make(chan time.Time)
		c.AfterFunc(time.Hour, func() { ran <- c.Now() })
		if got := (<-ran).Sub(began); got != time.Hour {
			t.Errorf("the timer ran after %v, want 1h", got)
		}
	})
}
