package strategy_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/strategy"
)

var (
	_ flag.Value    = new(strategy.Strategy)
	_ sql.Scanner   = new(strategy.Strategy)
	_ driver.Valuer = strategy.TokenBucket
)

var byName = map[string]strategy.Strategy{
	"unset":          0,
	"token_bucket":   strategy.TokenBucket,
	"leaky_bucket":   strategy.LeakyBucket,
	"fixed_window":   strategy.FixedWindow,
	"sliding_window": strategy.SlidingWindow,
	"sliding_log":    strategy.SlidingLog,
}

func TestParseReadsNamesAsPeopleTypeThem(t *testing.T) {
	for name, want := range byName {
		for _, separator := range []string{"_", "-", " ", " \t", ""} {
			typed := strings.ReplaceAll(name, "_", separator)
			for _, text := range []string{typed, strings.ToUpper(typed), "\ufeff " + typed + "\r\n"} {
				if got, err := strategy.Parse(text); err != nil || got != want || got.String() != name {
					t.Errorf("Parse(%q) = %v, %v", text, got, err)
				}
			}
		}
	}
}

func TestEmptyOrMistypedNameIsAnErrorThatListsTheNames(t *testing.T) {
	for _, text := range []string{"", " ", "_", "0", "1", "token", "token_buckt", "sliding", "to ken bucket", "sliding_log x"} {
		want := fmt.Sprintf("strategy: parse %q: want one of token_bucket, leaky_bucket, fixed_window, sliding_window, sliding_log", text)
		if _, err := strategy.Parse(text); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestParseRefusesLongTextWithAShortError(t *testing.T) {
	if _, err := strategy.Parse("sliding_log" + strings.Repeat(" ", 1<<20)); err == nil || len(err.Error()) > 200 {
		t.Errorf("got %.300v", err)
	}
}

func TestEveryStrategySurvivesJSONAndSQLByName(t *testing.T) {
	for name, want := range byName {
		fromJSON, fromSQL := strategy.Strategy(99), strategy.Strategy(99)

		data, err := json.Marshal(want)
		if err == nil {
			err = json.Unmarshal(data, &fromJSON)
		}
		if err != nil || fromJSON != want || string(data) != `"`+name+`"` {
			t.Errorf("%v came back from JSON %s as %v, %v", want, data, fromJSON, err)
		}

		var stored driver.Value
		if want != 0 {
			stored = name
		}
		value, err := want.Value()
		if err == nil {
			err = fromSQL.Scan(value)
		}
		if err != nil || fromSQL != want || value != stored {
			t.Errorf("%v came back from SQL %#v as %v, %v", want, value, fromSQL, err)
		}
	}
}

func TestBadNameLeavesTheStrategyAsItWas(t *testing.T) {
	for name, read := range map[string]func(*strategy.Strategy) error{
		"empty flag":  func(s *strategy.Strategy) error { return s.Set("") },
		"empty JSON":  func(s *strategy.Strategy) error { return json.Unmarshal([]byte(`""`), s) },
		"JSON number": func(s *strategy.Strategy) error { return json.Unmarshal([]byte(`1`), s) },
		"SQL typo":    func(s *strategy.Strategy) error { return s.Scan([]byte("bucket")) },
		"SQL number":  func(s *strategy.Strategy) error { return s.Scan(int64(1)) },
	} {
		s := strategy.SlidingLog
		if err := read(&s); err == nil || s != strategy.SlidingLog {
			t.Errorf("%s: left %v, with error %v", name, s, err)
		}
	}
}

func TestNumberOutOfRangeIsPrintedButNeverStored(t *testing.T) {
	s := strategy.SlidingLog + 1
	_, textErr := s.MarshalText()
	_, sqlErr := s.Value()
	if s.String() != "Strategy(6)" || textErr == nil || sqlErr == nil {
		t.Errorf("%v: MarshalText gave error %v, and Value %v", s, textErr, sqlErr)
	}
}

func FuzzParse(f *testing.F) {
	for name := range byName {
		f.Add(name)
	}
	f.Add("")
	f.Add("Token-Bucket\xff")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := strategy.Parse(text)
		if err == nil && !strings.Contains(strings.ToLower(text), s.String()[:5]) {
			t.Errorf("Parse(%q) = %v", text, s)
		}
	})
}
