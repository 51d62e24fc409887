package report

import (
	"fmt"
	"strings"
	"testing"
)

func ExampleEscape() {
	fmt.Println(Escape("café\x1b[2J\n\u202e\xff"))
	// Output: café\x1b[2J\n\u202e\xff
}

func TestLabelsShowWhatTellsKeysApart(t *testing.T) {
	long := strings.Repeat("é", 100)
	for key, want := range map[string]string{
		"":               `""`,
		"a  ":            `"a  "`,
		"a" + long + "z": "a" + long[:62] + "..." + long[:62] + "z",
	} {
		if got := label(key); got != want {
			t.Errorf("label(%q) = %q, want %q", key, got, want)
		}
	}
}

func TestPercentNeverRoundsToNoneOrAll(t *testing.T) {
	for part, want := range map[int]string{0: "0.0", 1: "<0.1", 50_000: "50.0", 99_999: ">99.9", 100_000: "100.0"} {
		if got := percent(part, 100_000); got != want {
			t.Errorf("%d of 100,000 is %s, want %s", part, got, want)
		}
	}
}
