package limit_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"flag"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/limit"
)

var (
	_ flag.Value    = new(limit.Limit)
	_ sql.Scanner   = new(limit.Limit)
	_ driver.Valuer = limit.Limit{}
)

func TestEveryLimitSurvivesJSONAndSQL(t *testing.T) {
	for text := range spellings {
		want := limit.MustParse(text)
		fromJSON, fromSQL := limit.Every(77), limit.Every(77)

		data, err := json.Marshal(want)
		if err == nil {
			err = json.Unmarshal(data, &fromJSON)
		}
		if err != nil || fromJSON != want {
			t.Errorf("%v came back from JSON %s as %v, %v", want, data, fromJSON, err)
		}

		value, err := want.Value()
		if err == nil {
			err = fromSQL.Scan(value)
		}
		if err != nil || fromSQL != want || (value == nil) != want.IsZero() {
			t.Errorf("%v came back from SQL %#v as %v, %v", want, value, fromSQL, err)
		}
	}
}

func TestOmitzeroDropsOnlyTheUnsetLimit(t *testing.T) {
	data, err := json.Marshal(struct {
		Unset  limit.Limit `json:"unset,omitzero"`
		Closed limit.Limit `json:"closed,omitzero"`
	}{Closed: limit.Per(0, day)})
	if diff := cmp.Diff(`{"closed":"0/day"}`, string(data)); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestBadTextLeavesTheLimitAsItWas(t *testing.T) {
	for name, read := range map[string]func(*limit.Limit) error{
		"flag":        func(l *limit.Limit) error { return l.Set("5/huor") },
		"empty JSON":  func(l *limit.Limit) error { return json.Unmarshal([]byte(`""`), l) },
		"JSON number": func(l *limit.Limit) error { return json.Unmarshal([]byte(`100`), l) },
		"empty bytes": func(l *limit.Limit) error { return l.Scan([]byte{}) },
		"SQL number":  func(l *limit.Limit) error { return l.Scan(int64(100)) },
	} {
		l := limit.Every(day)
		if err := read(&l); err == nil || l != limit.Every(day) {
			t.Errorf("%s: left %v, with error %v", name, l, err)
		}
	}
}
