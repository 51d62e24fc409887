package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

const want = `request 1 allowed: true
request 2 allowed: true
request 3 allowed: true
request 4 allowed: false
the limit is 2/s burst 3, and 0 remain: retry in 500ms
waited, and was admitted
`

func TestBurstPassesAndTheNextWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		err := run(t.Context(), &out)
		if diff := cmp.Diff(want, out.String()); err != nil || diff != "" {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
	})
}
