package breaker_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/breaker"
)

func wantPanic(t *testing.T, want string, f func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if diff := cmp.Diff(want, recover()); diff != "" {
			t.Errorf("panic (-want +got):\n%s", diff)
		}
	}()
	f()
}

func TestAnOptionOutOfRangePanicsWithItsValue(t *testing.T) {
	wantPanic(t, "breaker: threshold 0: must be 1 or more", func() { breaker.New(breaker.WithThreshold(0)) })
	wantPanic(t, "breaker: cooldown -1s: must not be negative", func() { breaker.New(breaker.WithCooldown(-time.Second)) })
}
