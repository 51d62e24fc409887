package backend

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestASharedDeadlineIsNeverLateAndLittleEarly(t *testing.T) {
	const timeout = 64 * time.Millisecond
	var ds deadlines
	ds.init(timeout, true)
	start, distinct := time.Now(), map[*deadline]bool{}
	for _, µs := range []time.Duration{0, 1, 999, 1000, 1500, 900} {
		now := start.Add(µs * time.Microsecond)
		d := ds.at(now)
		distinct[d] = true
		if at, _ := d.ctx.Deadline(); at.Sub(now) > timeout || at.Sub(now) <= timeout-time.Millisecond {
			t.Errorf("a call at %dµs has %v, want at most %v and at most 1ms less", µs, at.Sub(now), timeout)
		}
	}
	if len(distinct) != 3 {
		t.Errorf("%d deadlines were made, want 3", len(distinct))
	}
}

func TestNoDeadlineLeavesItsBubble(t *testing.T) {
	var ds deadlines
	ds.init(time.Second, false)
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			<-ds.next().giveUp
			if waited := time.Since(start); waited != time.Second {
				t.Errorf("waited %v, want 1s", waited)
			}
		})
	}
}
