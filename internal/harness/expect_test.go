package harness

import (
	"fmt"
	"testing"
)

type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestOnlyTheExpectedPromiseBrokenAtEverySeedWillDo(t *testing.T) {
	for want, f := range map[string]*Failure{
		"":                         {Promise: "A"},
		"it passed, want A broken": nil,
		"want A broken, got B: why\nTake(1)\nTake(2)": {Promise: "B", Reason: "why", Calls: []string{"Take(1)", "Take(2)"}},
		"only the random script of seed 7 found it":   {Promise: "A", Seed: 7},
	} {
		c := &complaints{TB: t}
		if ExpectBroken(c, f, "A"); c.text != want {
			t.Errorf("of %+v it says %q, want %q", f, c.text, want)
		}
	}
}
