package window_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/window"
)

func TestTheSlidingWeightIsNotRoundedDown(t *testing.T) {
	c := clock.NewVirtual(time.Unix(0, 0))
	l := limit.Per(50, time.Minute)
	w := window.NewSliding(l, limit.WithClock(c))
	_, _ = w.Take(t.Context(), 42)
	c.Advance(75 * time.Second)
	_, _ = w.Take(t.Context(), 18)

	got, _ := w.Take(t.Context(), 1) // the usage is 49.5
	want := limit.Decision{Used: 50, RetryAfter: 714285715, ResetAfter: 105 * time.Second, At: c.Now(), Limit: l}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAFixedWindowFollowsTheCalendar(t *testing.T) {
	for _, c := range []struct {
		limit, start string
		lasts        time.Duration
	}{
		{"1000/day in America/New_York", "2026-03-08T00:00:00-05:00", 23 * time.Hour},
		{"1000/day in America/New_York", "2026-11-01T00:00:00-04:00", 25 * time.Hour},
		{"5000/month", "2026-02-01T00:00:00Z", 28 * 24 * time.Hour},
		{"10/week", "2026-02-01T00:00:00Z", 24 * time.Hour}, // a Sunday
	} {
		start, err := time.Parse(time.RFC3339, c.start)
		if err != nil {
			t.Fatal(err)
		}
		v, l := clock.NewVirtual(start), limit.MustParse(c.limit)
		w := window.NewFixed(l, limit.WithClock(v))
		d, _ := w.Take(t.Context(), l.Count())
		v.Advance(c.lasts - 1)
		early := w.Allow()
		v.Advance(1)
		if onTime := w.Allow(); d.ResetAfter != c.lasts || early || !onTime {
			t.Errorf("%s from %s resets after %v (early %v, on time %v), want %v", c.limit, c.start, d.ResetAfter, early, onTime, c.lasts)
		}
	}
}

func TestAWindowWaitsUnderItsLatestLimitAndTakesNoReservation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, began := t.Context(), time.Now()
		w := window.NewLog(limit.Per(2, time.Minute))
		err := errors.Join(w.SetLimit(limit.Per(3, time.Minute)), w.Block(ctx, time.Second), w.WaitN(ctx, 3), w.Wait(ctx))
		if took := time.Since(began); err != nil || took != 61*time.Second || w.AtRest() {
			t.Errorf("after %v: error %v, at rest %v", took, err, w.AtRest())
		}
		if _, ok := limit.Limiter(w).(limit.Reserver); ok {
			t.Error("a window is a Reserver")
		}
	})
}

func TestAPartThatWouldBeIgnoredPanics(t *testing.T) {
	burst, zone := limit.MustParse("5/s burst 2"), limit.MustParse("5/day in Asia/Tokyo")
	for name, construct := range map[string]func(){
		"burst on fixed":   func() { window.NewFixed(burst) },
		"burst on sliding": func() { window.NewSliding(burst) },
		"burst on log":     func() { window.NewLog(burst) },
		"zone on sliding":  func() { window.NewSliding(zone) },
		"zone on log":      func() { window.NewLog(zone) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.HasPrefix(got, "window: ") || !strings.Contains(got, "has a "+strings.Fields(name)[0]) {
					t.Errorf("panic = %s", got)
				}
			}()
			construct()
		})
	}
}
