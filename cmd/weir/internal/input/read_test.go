package input

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/cmd/weir/internal/input/timestamp"
)

func Example() {
	file := "Time;User\n2024-01-02 10:00:05;ann\n2024-01-02 10:00:01;ann\n"
	source := Source{"requests.csv", func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(file)), nil }}
	t, _ := Read([]Source{source}, Options{Key: "user"})
	for request := range t.Requests(0) {
		fmt.Println(t.Key(0).Name, time.Unix(0, request.At).UTC(), request.Cost)
	}
	// Output:
	// ann 2024-01-02 10:00:01 +0000 UTC 1
	// ann 2024-01-02 10:00:05 +0000 UTC 1
}

// read calls its files a, b, c and so on.
func read(opts Options, files ...string) (*Traffic, error) {
	var sources []Source
	for i, file := range files {
		sources = append(sources, Source{string(rune('a' + i)), func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(file)), nil }})
	}
	return Read(sources, opts)
}

// dump lists the requests as "key time cost".
func dump(t *Traffic) []string {
	var rows []string
	for key := range t.Keys() {
		for r := range t.Requests(key) {
			rows = append(rows, fmt.Sprintf("%s %s %d", t.Key(key).Name, time.Unix(0, r.At).UTC().Format(time.DateTime), r.Cost))
		}
	}
	return rows
}

func wantNote(t *testing.T, got *Traffic, part string) {
	t.Helper()
	if notes := strings.Join(got.Notes, "\n"); !strings.Contains(notes, part) || (part == "") != (notes == "") {
		t.Errorf("the notes are %q, want %q", notes, part)
	}
}

func wantRows(t *testing.T, file string, opts Options, want ...string) *Traffic {
	t.Helper()
	got, err := read(opts, file)
	if err != nil {
		t.Errorf("%.200q: %v", file, err)
		return &Traffic{}
	}
	if diff := cmp.Diff(want, dump(got)); diff != "" {
		t.Errorf("%.200q (-want +got):\n%s", file, diff)
	}
	return got
}

func wantError(t *testing.T, file string, opts Options, parts ...string) {
	t.Helper()
	_, err := read(opts, file)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%.200q: error %v, want one with %q", file, err, part)
		}
	}
}

func TestRowsAreOrderedByTimeAndThenByLine(t *testing.T) {
	var file strings.Builder
	file.WriteString("time,cost\n")
	var early, late []string
	for i := range 100 {
		fmt.Fprintf(&file, "2,%d\n1,%d\n", i, i)
		early = append(early, fmt.Sprintf(" 1970-01-01 00:00:01 %d", i))
		late = append(late, fmt.Sprintf(" 1970-01-01 00:00:02 %d", i))
	}
	wantRows(t, file.String(), Options{Costs: []string{"cost"}}, append(early, late...)...)
}

func TestWholeFileSettlesTheOrderOfDates(t *testing.T) {
	wantRows(t, "time\n01/01/2024\n01/02/2024 10:00 +0200\n01/13/2024\n02/03/2024\n", Options{},
		" 2024-01-01 00:00:00 1", " 2024-01-02 08:00:00 1", " 2024-01-13 00:00:00 1", " 2024-02-03 00:00:00 1")
	wantRows(t, "time\n01/02/2024\n13/01/2024\n02/03/2024\n", Options{},
		" 2024-01-13 00:00:00 1", " 2024-02-01 00:00:00 1", " 2024-03-02 00:00:00 1")
	wantRows(t, "time\n01/02/2024\n", Options{Times: timestamp.Parser{Order: timestamp.MonthFirst}}, " 2024-01-02 00:00:00 1")
}

func TestAmbiguityIsAnErrorEvenWhenSkipping(t *testing.T) {
	opts := Options{SkipBad: true}
	wantError(t, "time\n01/01/2024\n01/02/2024\n", opts, `line 3: date "01/02/2024" is ambiguous`, "-date-order")
	wantError(t, "time\n13/01/2024\n01/13/2024\n", opts, "ambiguous", "line 2", "line 3")
	wantError(t, "time\n45246.5\n45246.6\n", opts, "ambiguous", "-time-unit")
	wantError(t, "time;n\n1;1,000\n", Options{SkipBad: true, Costs: []string{"n"}}, `line 2: cost "1,000" is ambiguous`, "-decimal")
}

func TestWholeColumnSettlesTheMarkInCosts(t *testing.T) {
	const at = " 1970-01-01 00:00:01 "
	opts := Options{Costs: []string{"n"}}
	wantRows(t, "time;n\n1;2,000\n1;3.000\n1;4,0\n", opts, at+"2", at+"3000", at+"4")
	wantRows(t, "time\tn\n1\t2,000\n1\t1,000,000\n", opts, at+"2000", at+"1000000")
	wantRows(t, "time,n\n1,\"2,000\"\n1,3.000\n1,0\n", opts, at+"2000", at+"3", at+"0")
	wantRows(t, "time;n\n1;2,000\n", Options{Costs: []string{"n"}, Decimal: ','}, at+"2")
	wantRows(t, "time;n\n1;7\n1;1.250\n", opts, at+"7", at+"1250")
	wantRows(t, "time\tn\n1\t7\n1\t1,250\n", opts, at+"7", at+"1250")
	wantError(t, "time;n\n1;7\n1;1.234\n", opts, "line 3", "ambiguous")
	wantError(t, "time;n\n1;7\n1;1.250\n1;1000\n", opts, "line 3", "ambiguous")
	wantError(t, "time,n\n1,1.234\n", opts, "line 2", "not a whole number")
}

func TestBadRowIsAnErrorOrIsSkippedAndCounted(t *testing.T) {
	for row, cause := range map[string]string{
		"soon,a,1": `time "soon"`, ",a,1": "empty", "2,a,": "empty", "2,a,-1": "negative", "2,a,1.5": "whole", "2,a,x": "not a number",
		"2,a,99999999999999999999": "above", "2,a": "ends before", "2,a,b,1": "4 fields", `2,"a,1`: "never closed", `2,"a"b,1`: "closing quote",
	} {
		file := "time,key,cost\n1,a,1\n\n" + row + "\n3,a,1\n"
		opts := Options{Key: "key", Costs: []string{"cost"}}
		wantError(t, file, opts, "line 4: ", cause)
		opts.SkipBad = true
		if got := wantRows(t, file, opts, "a 1970-01-01 00:00:01 1", "a 1970-01-01 00:00:03 1"); got.Skipped != 1 {
			t.Errorf("%q: skipped %d rows, want 1", row, got.Skipped)
		}
	}
}

func TestFileWithNothingToReadSaysWhy(t *testing.T) {
	wantError(t, "\n\n", Options{}, "empty")
	wantError(t, "hello\n", Options{}, "line 1", "neither")
	wantError(t, "2024-01-02 10:00,a\n2024-01-02 10:01,a\n", Options{}, "header")
	wantError(t, "10:00 192.0.2.1 GET /a (KHTML, like Gecko)", Options{}, "line 1", "-log-format")
	wantError(t, "[]", Options{}, "empty")
	wantError(t, "time\nsoon\n", Options{SkipBad: true}, "no row could be read", "line 2")
	wantError(t, "time,key\n,a\n", Options{}, "line 2", "empty")
	wantRows(t, "time,key\n", Options{})
}

func TestLongLineIsRefusedEvenWhenSkipping(t *testing.T) {
	for _, rows := range []int{1, 3000} {
		file := "time\n" + strings.Repeat("1\n", rows) + strings.Repeat("1", 1<<20+1)
		wantError(t, file, Options{SkipBad: true}, fmt.Sprintf("line %d: ", rows+2), "1 MiB")
	}
}

func TestSeveralCostsAreAddedUp(t *testing.T) {
	const at = " 1970-01-01 00:00:01 "
	opts := Options{Costs: []string{"in", "out"}}
	// Each column has its own decimal mark, which only the second row shows.
	wantRows(t, "time;in;out\n1;2,000;3,000\n1;1,0;1,000,000\n", opts, at+"3002", at+"1000001")
	wantRows(t, fmt.Sprintf("time,in,out\n1,%d.0,0\n", math.MaxInt), opts, fmt.Sprint(at, math.MaxInt))
	wantError(t, "time,in,out\n1,2,x\n", opts, "line 2", `cost "x"`)
	wantError(t, fmt.Sprintf("time,in,out\n1,%d,1\n", math.MaxInt), opts, "line 2", "sum")
}

func TestSeveralFilesReadAsOne(t *testing.T) {
	got, err := read(Options{}, "", logLine("192.0.2.1"), "\n"+`{"time":"2024-01-13T09:00:00Z","ip":"::1"}`+"\n"+`{"time":"2024-01-13T09:00:00Z","ip":"192.0.2.1"}`)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"192.0.2.1 2024-01-13 09:00:00 1", "192.0.2.1 2024-01-13 10:00:00 1", "::1 2024-01-13 09:00:00 1"}, dump(got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]Key{{"192.0.2.1", true, "b", 1}, {"::1", true, "c", 2}}, []Key{got.Key(0), got.Key(1)}); diff != "" {
		t.Errorf("keys (-want +got):\n%s", diff)
	}
	if got, err := read(Options{}, "time\n01/02/2024\n", "time\n01/13/2024\n"); err != nil || got.First.Day() != 2 {
		t.Errorf("a later file does not settle the order of dates: error %v", err)
	}
	for want, files := range map[string][]string{
		"b: line 2: time":    {"time\n1\n", "time\nsoon\n"},
		"b: its columns":     {logLine("::1"), "time\n1\n"},
		"a: line 2: date":    {"time\n01/02/2024\n", "time\n1705140000\n"},
		"on line 2 of a has": {"time\n13/01/2024\n", "time\n01/13/2024\n"},
		"empty":              {"", "\n"},
	} {
		if _, err := read(Options{}, files...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", files, err, want)
		}
	}
}

func TestReadingStopsAtTheLimitsOfSize(t *testing.T) {
	const file = "time,key\n1,a\n1,b\n1,a\n1,c\n"
	wantError(t, file, Options{Key: "key", MaxKeys: 2, SkipBad: true}, "line 5", "limit of 2", "-max-keys")
	wantError(t, file, Options{MaxRows: 3, SkipBad: true}, "line 5", "limit of 3", "-max-rows")
	if _, err := read(Options{Key: "key", MaxKeys: 3, MaxRows: 4}, file); err != nil {
		t.Errorf("at the limits: %v", err)
	}
}

func TestProgressIsToldNowAndThen(t *testing.T) {
	var told []int
	_, err := read(Options{Progress: func(rows int) { told = append(told, rows) }}, "time\n"+strings.Repeat("1\n", 2*progressEvery+1))
	if diff := cmp.Diff([]int{progressEvery, 2 * progressEvery}, told); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestIPv6ClientsCanBeCountedByPrefix(t *testing.T) {
	const at = " 2024-01-13 10:00:00 1"
	file := logLine("2001:db8::1") + logLine("192.0.2.1") + logLine("2001:db8::2")
	wantNote(t, wantRows(t, file, Options{}, "2001:db8::1"+at, "192.0.2.1"+at, "2001:db8::2"+at), "2001:db8::/64: give -ipv6-prefix 64")
	wantNote(t, wantRows(t, file, Options{IPv6Prefix: 64}, "2001:db8::/64"+at, "2001:db8::/64"+at, "192.0.2.1"+at), "")
	wantNote(t, wantRows(t, logLine("2001:db8::1")+logLine("2001:db8:0:1::1"), Options{}, "2001:db8::1"+at, "2001:db8:0:1::1"+at), "")
	wantRows(t, "time,who\n1705140000,2001:db8:1:2::3\n1705140000,a:b\n", Options{Key: "who", IPv6Prefix: 48}, "2001:db8:1::/48"+at, "a:b"+at)
}

func TestKeysThatLookAlikeAreJoinedOrPointedOut(t *testing.T) {
	const at = " 1970-01-01 00:00:01 1"
	opts := Options{Key: "key"}
	wantNote(t, wantRows(t, "time,key\n1,caf\u00e9\n1,cafe\u0301\n", opts, "caf\u00e9"+at, "caf\u00e9"+at), "")
	for _, other := range []string{"ACME", "acme.", "\uff41cme"} {
		wantNote(t, wantRows(t, "time,key\n1,acme\n1,"+other+"\n", opts, "acme"+at, other+at), "counted as two keys")
	}
	wantNote(t, wantRows(t, "time,key\n1,\n1,\n", opts, at, at), "no value in any row")
}

func FuzzRead(f *testing.F) {
	seeds := []string{
		"time,key,bytes\n1,a,2\n", "sep=;\nTitle\nDate;Time;Key;Bytes\n13.01.2024;10:00;\"a\nb\";1.000,0\n",
		"time\tkey\tbytes\n01/02/2024\t\"\t1\n", logLine("::1") + "junk\n", "[\n{\"ts\": 1,\n\"key\": [\"a\"]}\n]",
		"<13>1 2024-01-13T10:00:00Z h n - - [a b=\"c\"] message repeated 2 times: [ " + logLine("a 192.0.2.1, ::1"),
	}
	for _, log := range logs {
		seeds = append(seeds, log.text("2001:db8::1"))
	}
	for _, seed := range seeds {
		f.Add(seed, "key", "bytes")
		f.Add(seed, "path", "none")
		f.Add(seed, "", "none")
	}
	f.Fuzz(func(t *testing.T, file, key, cost string) {
		opts := Options{Key: key, Costs: []string{cost}, MaxRows: 1000}
		strict, strictErr := read(opts, file)
		opts.SkipBad = true
		got, err := read(opts, file)
		if strictErr == nil && (err != nil || !cmp.Equal(dump(strict), dump(got))) {
			t.Fatalf("skipping changed a file without bad rows: %v", err)
		}
		if err != nil {
			return
		}
		for i := range got.Keys() {
			if name := got.Key(i).Name; key == "" && got.KeyColumn != "" && (name == "" || strings.ContainsAny(name, ` ,"|/`)) {
				t.Fatalf("%q was taken for an address", name)
			}
			last := got.First.UnixNano()
			for r := range got.Requests(i) {
				if r.At < last || r.At > got.Last.UnixNano() || r.Cost < 0 {
					t.Fatalf("after %v came %+v", last, r)
				}
				last = r.At
			}
		}
	})
}
