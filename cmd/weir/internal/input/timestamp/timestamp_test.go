package timestamp_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/weir/weir/cmd/weir/internal/input/timestamp"
)

func Example() {
	var p timestamp.Parser
	s, _ := p.Parse("16 Nov 2023, 6:15 PM")
	fmt.Println(time.Unix(0, s.At).UTC())
	// Output: 2023-11-16 18:15:00 +0000 UTC
}

func format(at int64) string { return time.Unix(0, at).UTC().Format(time.RFC3339Nano) }

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	z, err := timestamp.ParseZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func TestUsualSpellingsAreRead(t *testing.T) {
	for want, texts := range map[string][]string{
		"2023-11-16T18:15:46Z": {
			"2023-11-16T18:15:46Z", "2023-11-16t18:15:46z", " 2023/11/16  18:15:46 ", "'2023-11-16 18:15:46", "2023.11.16 18.15.46",
			"2023-11-16 20:15:46+02", "2023-11-16 23:45:46 +05:30", "2023-11-16T13:15:46-0500", "2023-11-16 1:15:46 PM EST",
			"[16/Nov/2023:18:15:46 +0000]", "16-NOV-23 06.15.46 PM", "16/11/2023 18:15:46", "11/16/23 6:15:46\u202fp.m.",
			"18:15:46 16-11-2023", "Thursday, November 16th, 2023 at 6:15:46pm", "Nov 16, 2023 @ 18:15:46.000",
			"Thu Nov 16 2023 19:15:46 GMT+0100 (Central European Standard Time)", "2023-11-16T19:15:46+01:00[Europe/Paris]",
			"2023-11-16 19:15:46 +0100 CET m=+0.001", "20231116T181546Z", "20231116181546", "2023年11月16日 18:15:46",
			"1700158546", "1700158546000", "1700158546000000", "1700158546000000000", "1,700,158,546", "1.700158546e9",
			"2023-11-16 20:15:46 +2", "2023-11-17 00:14:46 +05:59", "2023-11-16 00:15:46 -18:00", "2023-11-16 6:15:46 p.m",
			"2023-11-16 18:15:46.", "11/16/23-18:15:46",
		},
		"2023-11-16T18:15:46.68059Z": {
			"2023-11-16 18:15:46.6805900", "2023-11-16 18:15:46,68059", "2023-11-16 18:15:46.680590000999",
			"1700158546.68059", "1700158546,68059", "1700158546680.59", "1700158546680590",
		},
		"2023-11-16T00:00:00Z":   {"2023-11-16", "20231116", "16 Nov 2023", "2023 Nov 16", "2023-11-15 24:00", "11/16/2023 12 AM", "2023-11-15 23:59:60"},
		"2023-11-16T12:30:00Z":   {"2023-11-16 12:30 PM", "202311161230"},
		"2023-11-16T18:15:00Z":   {"1.7001585e9"},
		"1969-12-31T00:00:00Z":   {"12/31/69"},
		"2068-12-31T00:00:00Z":   {"12/31/68"},
		"1970-01-01T00:00:01.5Z": {"1.5", "1,5", "1,500", "1.500"},
	} {
		for _, text := range texts {
			if s, err := new(timestamp.Parser).Parse(text); err != nil || format(s.At) != want || s.Swapped != s.At {
				t.Errorf("%q: got %s, %v; want %s", text, format(s.At), err, want)
			}
		}
	}
}

func TestLayoutsOfPackageTimeRoundTrip(t *testing.T) {
	layouts := []string{time.ANSIC, time.UnixDate, time.RubyDate, time.RFC850, time.RFC1123, time.RFC1123Z, time.RFC3339, time.DateTime}
	rapid.Check(t, func(t *rapid.T) {
		want := time.Unix(rapid.Int64Range(0, 3e9).Draw(t, "unix"), 0).UTC()
		text := want.Format(rapid.SampledFrom(layouts).Draw(t, "layout"))
		if s, err := new(timestamp.Parser).Parse(text); err != nil || s.At != want.UnixNano() {
			t.Fatalf("%q: got %s, %v", text, format(s.At), err)
		}
	})
}

func TestSettingsDecideWhatTheTextLeavesOpen(t *testing.T) {
	for _, tt := range []struct {
		parser     timestamp.Parser
		text, want string
	}{
		{timestamp.Parser{Order: timestamp.DayFirst}, "01/02/03", "2003-02-01T00:00:00Z"},
		{timestamp.Parser{Order: timestamp.MonthFirst}, "01-02-03", "2003-01-02T00:00:00Z"},
		{timestamp.Parser{Order: timestamp.YearFirst}, "01/02/03", "2001-02-03T00:00:00Z"},
		{timestamp.Parser{Order: timestamp.DayFirst}, "2024-01-02", "2024-01-02T00:00:00Z"},
		{timestamp.Parser{Unit: timestamp.Milliseconds}, "20231116", "1970-01-01T05:37:11.116Z"},
		{timestamp.Parser{Unit: timestamp.SpreadsheetDays}, "45246.7604166666", "2023-11-16T18:15:00Z"},
		{timestamp.Parser{Zone: zone(t, "Europe/Paris")}, "2024-07-01 12:00", "2024-07-01T10:00:00Z"},
		{timestamp.Parser{Zone: zone(t, "Europe/Paris")}, "2024-07-01 12:00Z", "2024-07-01T12:00:00Z"},
		{timestamp.Parser{Zone: zone(t, "Europe/Paris")}, "2024-10-27 02:30 CET", "2024-10-27T01:30:00Z"},
		{timestamp.Parser{Zone: zone(t, "Europe/Paris")}, "1700158546", "2023-11-16T18:15:46Z"},
		{timestamp.Parser{Zone: zone(t, "America/New_York")}, "2024-03-10 03:30", "2024-03-10T07:30:00Z"},
		{timestamp.Parser{Zone: zone(t, "Asia/Shanghai")}, "2024-07-01 12:00 CST", "2024-07-01T04:00:00Z"},
		{timestamp.Parser{Zone: zone(t, "-03:30")}, "2024-07-01 12:00", "2024-07-01T15:30:00Z"},
		{timestamp.Parser{Zone: zone(t, "pst")}, "2024-07-01 12:00", "2024-07-01T20:00:00Z"},
	} {
		if s, err := tt.parser.Parse(tt.text); err != nil || format(s.At) != tt.want {
			t.Errorf("%q: got %s, %v; want %s", tt.text, format(s.At), err, tt.want)
		}
	}
}

func TestAbbreviationsMeanWhatTheZoneDatabaseSays(t *testing.T) {
	for name := range strings.FieldsSeq(`Europe/Lisbon Europe/Paris Europe/Athens Europe/Moscow America/New_York America/Chicago
		America/Denver America/Los_Angeles Asia/Hong_Kong Asia/Tokyo Asia/Seoul Australia/Sydney Pacific/Auckland`) {
		for _, month := range []time.Month{time.January, time.July} {
			want := time.Date(2024, month, 1, 12, 0, 0, 0, zone(t, name))
			text := want.Format("2006-01-02 15:04 MST")
			if strings.HasSuffix(text, "CST") { // It is China's too.
				continue
			}
			if s, err := new(timestamp.Parser).Parse(text); err != nil || s.At != want.UnixNano() {
				t.Errorf("%q: got %s, %v", text, format(s.At), err)
			}
		}
	}
}

func TestAmbiguousDateKeepsBothReadings(t *testing.T) {
	s, err := new(timestamp.Parser).Parse("01/02/2024")
	want := []string{"2024-02-01T00:00:00Z", "2024-01-02T00:00:00Z"}
	if diff := cmp.Diff(want, []string{format(s.At), format(s.Swapped)}); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestCounterThatPassesADateStaysACounter(t *testing.T) {
	var p timestamp.Parser
	_, _ = p.Parse("7")
	if s, err := p.Parse("20231116"); err != nil || s.At != 20231116e9 {
		t.Errorf("got %s, %v", format(s.At), err)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	paris := zone(t, "Europe/Paris")
	for text, want := range map[string]string{
		"": "empty", "soon": "not a date", "Nov 16 18:15:46": "not a date", "2023-11-16 18:1": "not a date", "-5": "not a date",
		"2023-11-16 18:15:4": "not a date", "2023-11-16 18:15 +99": "not a date", "1/2/345": "not a date",
		"18:15:46": "no date", "2023-02-29": "no such date", "13/13/2023": "no such date",
		"2023-11-16 25:00": "no such time", "2023-11-16 12:60": "no such time", "2023-11-16 12:00:61": "no such time", "2023-11-16 13:00 AM": "no such time",
		"0001-01-01T00:00:00Z": "outside", "99999999999": "outside", "1e30": "outside", "1.70016E+12": "rounded",
		"23-11-16": "ambiguous", "2023-11-16 18:15 IST": "ambiguous", "2024-10-27 02:30": "ambiguous", "2024-03-31 02:30": "skipped",
		"2023-11-16 24:01:01": "no such time", "2023-11-16 24:00:01.000000001": "no such time", "2023-11-16 18:15 CHAST": "-zone",
	} {
		p := timestamp.Parser{Zone: paris}
		if s, err := p.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %s, %v; want an error with %q", text, format(s.At), err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"2023-11-16T18:15:46.5+01:00", "17/May/2015:10:05:03 +0000", "1/2/24 6 pm", "1.7e9", "20231116"} {
		f.Add(seed, uint8(0), uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, order, unit uint8) {
		p := timestamp.Parser{Order: timestamp.Order(order % 4), Unit: timestamp.Unit(unit % 6)}
		s, err := p.Parse(text)
		if err != nil {
			return
		}
		if again, err := new(timestamp.Parser).Parse(format(s.At)); err != nil || again.At != s.At {
			t.Errorf("%q is %s, which reads back as %s, %v", text, format(s.At), format(again.At), err)
		}
		if want, err := time.Parse(time.RFC3339Nano, text); err == nil && want.UnixNano() != s.At {
			t.Errorf("%q is %s, want %v", text, format(s.At), want)
		}
	})
}
