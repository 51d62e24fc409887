package limit_test

import (
	"math/big"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/weir/weir/limit"
)

func TestWindowFollowsTheCalendarOrTheEpoch(t *testing.T) {
	for _, c := range []struct{ name, limit, at, start, end string }{
		{"a minute", "1/min", "2025-03-01T10:00:57.2Z", "2025-03-01T10:00:00Z", "2025-03-01T10:01:00Z"},
		{"before 1970", "1/7s", "1969-12-31T23:59:59.5Z", "1969-12-31T23:59:53Z", "1970-01-01T00:00:00Z"},
		{"30 days are no month", "1/30d", "1970-02-01T00:00:00Z", "1970-01-31T00:00:00Z", "1970-03-02T00:00:00Z"},
		{"the caller's zone is ignored", "1/day", "2025-03-01T01:00:00+09:00", "2025-02-28T00:00:00Z", "2025-03-01T00:00:00Z"},
		{"the zero time", "1/week", "0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "0001-01-08T00:00:00Z"},
		{"Sunday ends the week", "1/7d", "2023-01-01T23:59:59Z", "2022-12-26T00:00:00Z", "2023-01-02T00:00:00Z"},
		{"February", "5000/month", "2025-02-28T23:59:59Z", "2025-02-01T00:00:00Z", "2025-03-01T00:00:00Z"},
		{"a leap day", "5000/month", "2024-02-29T00:00:00Z", "2024-02-01T00:00:00Z", "2024-03-01T00:00:00Z"},
		{"December", "1/month in Asia/Kathmandu", "2024-11-30T18:15:00Z", "2024-12-01T00:00:00+05:45", "2025-01-01T00:00:00+05:45"},
		{"23 hours", "1000/day in America/New_York", "2025-03-09T12:00:00Z", "2025-03-09T00:00:00-05:00", "2025-03-10T00:00:00-04:00"},
		{"25 hours", "1000/day in America/New_York", "2025-11-02T12:00:00Z", "2025-11-02T00:00:00-04:00", "2025-11-03T00:00:00-05:00"},
		{"a distant leap year's end", "1/day in America/New_York", "2040-12-31T12:00:00Z", "2040-12-31T00:00:00-05:00", "2041-01-01T00:00:00-05:00"},
		{"midnight skipped", "1/day in America/Sao_Paulo", "2017-10-15T12:00:00Z", "2017-10-15T01:00:00-02:00", "2017-10-16T00:00:00-02:00"},
		{"midnight repeated", "1/day in America/Havana", "2023-11-05T00:30:00-05:00", "2023-11-05T00:00:00-04:00", "2023-11-06T00:00:00-05:00"},
		{"the last hour repeated", "1/day in America/Sao_Paulo", "2018-02-17T23:30:00-03:00", "2018-02-17T00:00:00-02:00", "2018-02-18T00:00:00-03:00"},
		{"back across midnight", "1/day in America/St_Johns", "2006-10-28T23:30:00-03:30", "2006-10-29T00:00:00-02:30", "2006-10-30T00:00:00-03:30"},
		{"a date skipped", "1/day in Pacific/Apia", "2011-12-29T12:00:00-10:00", "2011-12-29T00:00:00-10:00", "2011-12-31T00:00:00+14:00"},
		{"unlimited", "unlimited", "2025-03-01T10:00:57Z", "2025-03-01T10:00:57Z", "2025-03-01T10:00:57Z"},
		{"unset", "unset", "2025-03-01T10:00:57Z", "2025-03-01T10:00:57Z", "2025-03-01T10:00:57Z"},
	} {
		at, err := time.Parse(time.RFC3339, c.at)
		if err != nil {
			t.Fatal(err)
		}
		start, end := limit.MustParse(c.limit).Window(at)
		got := []string{start.Format(time.RFC3339Nano), end.Format(time.RFC3339Nano)}
		if diff := cmp.Diff([]string{c.start, c.end}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestWindowsStartAtMultiplesOfThePeriodInAnyYear(t *testing.T) {
	nanos := func(t time.Time) *big.Int {
		n := new(big.Int).Mul(big.NewInt(t.Unix()), big.NewInt(1e9))
		return n.Add(n, big.NewInt(int64(t.Nanosecond())))
	}
	rapid.Check(t, func(t *rapid.T) {
		period := anyPeriod().Filter(func(d time.Duration) bool { return d != 7*day }).Draw(t, "period")
		at := time.Unix(rapid.Int64Range(-1e12, 1e12).Draw(t, "s"), rapid.Int64Range(0, 1e9-1).Draw(t, "ns"))
		start, end := limit.Every(period).Window(at)
		rest := new(big.Int).Mod(nanos(start), big.NewInt(int64(period)))
		if rest.Sign() != 0 || end.Sub(start) != period || at.Before(start) || !at.Before(end) {
			t.Errorf("the window of %v is %v to %v", at, start, end)
		}
	})
}

// checkTiling checks that the window of at holds it, and meets both neighbours
// at a change of date.
func checkTiling(t *testing.T, l limit.Limit, at time.Time) {
	t.Helper()
	start, end := l.Window(at)
	_, previousEnd := l.Window(start.Add(-1))
	nextStart, _ := l.Window(end)
	if at.Before(start) || !at.Before(end) || !previousEnd.Equal(start) || !nextStart.Equal(end) ||
		start.Add(-1).Day() == start.Day() {
		t.Fatalf("%v at %v: %v to %v, after one to %v and before one from %v", l, at, start, end, previousEnd, nextStart)
	}
}

func TestCalendarWindowsTileAroundChangesOfOffset(t *testing.T) {
	for _, zone := range []string{
		"America/Havana", "America/Juneau", "America/Santiago", "America/St_Johns", "Antarctica/Casey",
		"Asia/Beirut", "Asia/Manila", "Australia/Lord_Howe", "Pacific/Apia", "Pacific/Kiritimati", "Pacific/Kwajalein",
	} {
		for _, period := range []string{"day", "week", "month"} {
			l := limit.MustParse("1/" + period + " in " + zone)
			_, change := time.Date(1800, time.January, 1, 0, 0, 0, 0, l.Location()).ZoneBounds()
			for ; !change.IsZero() && change.Year() < 2024; _, change = change.ZoneBounds() {
				checkTiling(t, l, change.Add(-1))
				checkTiling(t, l, change)
				// Beyond a zone's table, ZoneBounds can report an end that has gone by.
				change = change.Add(2 * day)
			}
		}
	}
}

func BenchmarkWindow(b *testing.B) {
	at := time.Date(2025, time.March, 9, 12, 0, 0, 0, time.UTC)
	for name, text := range map[string]string{"minute": "1/min", "day": "1/day", "zone": "1/day in America/New_York"} {
		l := limit.MustParse(text)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				l.Window(at)
			}
		})
	}
}
