package number_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/weir/weir/cmd/weir/internal/input/number"
)

func Example() {
	n, _ := number.Parse("1.234,5", ',')
	fmt.Println(n.Scaled(1))
	// Output: 12345 true true
}

func TestSpellingsOfOneNumberAgree(t *testing.T) {
	for decimal, texts := range map[byte][]string{
		'.': {"1234567", "+1234567", "01234567.00", "1,234,567", "12,34,567", "1 234 567", "1'234'567.0", "1_234_567", "1.234567E+06", ".1234567e7"},
		',': {"1234567,0", "1.234.567,00", "1\u00a0234\u00a0567", "1\u202f234\u202f567", "123456700e-2"},
	} {
		for _, text := range texts {
			n, ok := number.Parse(text, decimal)
			if value, exact, fits := n.Scaled(0); !ok || value != 1234567 || !exact || !fits {
				t.Errorf("%q: ok %v, value %d, exact %v, fits %v", text, ok, value, exact, fits)
			}
		}
	}
}

func TestWholeDigitsCountTheExponentAndNoLeadingZero(t *testing.T) {
	for text, want := range map[string]int{"007": 1, "123,456": 6, "1.7e9": 10, "0.0017e12": 10, "0.05": -1, "1e400": 401, "1e-400": -399} {
		if n, ok := number.Parse(text, '.'); !ok || n.WholeDigits() != want {
			t.Errorf("%q: ok %v, %d digits; want %d", text, ok, n.WholeDigits(), want)
		}
	}
}

func TestMalformedNumbersAreRefused(t *testing.T) {
	for _, text := range []string{"", ".", "-1", "1,5", "0,500", "1234,567", "1,234 567", "1,,234", "1.2.3", "1e", "e5", "1e999", "NaN", "0x10", "5 ms"} {
		if _, ok := number.Parse(text, '.'); ok {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParseMatchesBigRat(f *testing.F) {
	for _, seed := range []string{"0", "2.5", "1,000", "1.7e9", "9223372036854775807", "9223372036854775808", "1e-3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, ok := number.Parse(text, '.')
		want, wantOK := new(big.Rat).SetString(strings.ReplaceAll(text, ",", ""))
		if !ok || !wantOK {
			return
		}
		floor := new(big.Int).Quo(want.Num(), want.Denom())
		value, exact, fits := n.Scaled(0)
		if fits != floor.IsInt64() || fits && (value != floor.Int64() || exact != want.IsInt()) {
			t.Errorf("%q: value %d, exact %v, fits %v; want %v", text, value, exact, fits, want)
		}
	})
}
