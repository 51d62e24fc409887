package lines_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/cmd/weir/internal/input/lines"
)

func Example() {
	r, _ := lines.NewReader(strings.NewReader("\ufeffone\r\n\r\ntwo"))
	for line, ok := r.Next(); ok; line, ok = r.Next() {
		fmt.Println(line.Number, line.Text)
	}
	// Output:
	// 1 one
	// 3 two
}

func readAll(in io.Reader) ([]lines.Line, error) {
	r, err := lines.NewReader(in)
	if err != nil {
		return nil, err
	}
	r.Peek(2, lines.MaxLength)
	var all []lines.Line
	for line, ok := r.Next(); ok; line, ok = r.Next() {
		all = append(all, line)
	}
	return all, r.Err()
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func TestEverySavedFormGivesTheSameLines(t *testing.T) {
	const text = "time,key\n \n1,é😀\n2,b\n"
	want := []lines.Line{{1, "time,key"}, {3, "1,é😀"}, {4, "2,b"}}
	for name, file := range map[string]string{
		"plain":            text,
		"no last newline":  strings.TrimSpace(text),
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(text, "\n", "\r"),
		"BOM":              "\ufeff" + text,
		"DOS end":          text + "\x1a",
		"UTF-16LE":         inUTF16(binary.LittleEndian, "\ufeff"+text),
		"UTF-16BE":         inUTF16(binary.BigEndian, "\ufeff"+text),
		"UTF-16LE, no BOM": inUTF16(binary.LittleEndian, text),
		"UTF-16BE, no BOM": inUTF16(binary.BigEndian, text),
		"gzip":             gzipped(text),
		"gzips joined":     gzipped(text[:5]) + gzipped(text[5:]),
		"gzipped UTF-16":   gzipped(inUTF16(binary.LittleEndian, "\ufeff"+text)),
	} {
		got, err := readAll(iotest.OneByteReader(strings.NewReader(file)))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v, lines (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestCRLFIsOneEndingWhereverTheBufferEnds(t *testing.T) {
	const n = 100_000
	for _, first := range []string{"a", "ab", "abc"} {
		got, err := readAll(strings.NewReader(first + strings.Repeat("\r\na", n-1)))
		if err != nil || got[len(got)-1].Number != n {
			t.Errorf("error %v, or the last line is not number %d", err, n)
		}
	}
}

// A log that was emptied while its server had it open starts with zeros.
func TestARunOfZerosIsNoUTF16(t *testing.T) {
	got, err := readAll(strings.NewReader("a\n" + strings.Repeat("\x00", 500) + "\nb\n"))
	if err != nil || got[len(got)-1].Text != "b" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestPeekStopsAtEitherOfItsBounds(t *testing.T) {
	r, err := lines.NewReader(strings.NewReader(strings.Repeat("ab\n", 9)))
	if err != nil {
		t.Fatal(err)
	}
	if byCount, bySize := len(r.Peek(2, 100)), len(r.Peek(100, 6)); byCount != 2 || bySize != 3 {
		t.Errorf("got %d and %d lines, want 2 and 3", byCount, bySize)
	}
}

func TestGzipCutAnywhereIsAnErrorAndYieldsNoPartOfALine(t *testing.T) {
	var text strings.Builder
	for i := range 60 {
		fmt.Fprintf(&text, "row %d ends\n", i*i*i)
	}
	file := gzipped(text.String())
	for size := 2; size < len(file); size++ {
		got, err := readAll(strings.NewReader(file[:size]))
		if err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("cut at %d: error %v", size, err)
		}
		if len(got) > 0 && !strings.HasSuffix(got[len(got)-1].Text, "ends") {
			t.Fatalf("cut at %d: got the cut line %v", size, got[len(got)-1])
		}
	}
}

func TestWhatIsNotTextIsNamed(t *testing.T) {
	for file, want := range map[string]string{
		"PK\x03\x04rest":        "workbook",
		"\x28\xb5\x2f\xfdrest":  "zstdcat",
		"\xff\xfe\x00\x00rest":  "UTF-32",
		"\xff\xfea\x00b":        "UTF-16 text is truncated",
		"\xff\xfea\x00\x00\xd8": "UTF-16 text is truncated",
	} {
		if _, err := readAll(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", file, err, want)
		}
	}
}

func TestLineLimitIsExactlyOneMiB(t *testing.T) {
	for _, ending := range []string{"", "\n", "\r\n", "\rmore"} {
		longest := "first\n" + strings.Repeat("a", 1<<20)
		if _, err := readAll(strings.NewReader(longest + ending)); err != nil {
			t.Errorf("1 MiB and %q: %v", ending, err)
		}
		_, err := readAll(strings.NewReader(longest + "a" + ending))
		if err == nil || err.Error() != "line 2: the line is longer than 1 MiB" {
			t.Errorf("a byte more and %q: error %v", ending, err)
		}
	}
}

func TestLongLineIsRefusedWithoutReadingItAll(t *testing.T) {
	in := strings.NewReader(strings.Repeat("a", 4<<20))
	if _, err := readAll(in); err == nil || in.Len() < 2<<20 {
		t.Errorf("error %v with %d bytes unread", err, in.Len())
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{"a\r\nb\rc\n", "\xff\xfea\x00\n\x00", gzipped("a\nb")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		got, _ := readAll(strings.NewReader(file))
		last := 0
		for _, line := range got {
			if line.Number <= last || strings.TrimSpace(line.Text) == "" || strings.ContainsAny(line.Text, "\r\n") {
				t.Fatalf("after line %d came %+v", last, line)
			}
			last = line.Number
		}
	})
}
