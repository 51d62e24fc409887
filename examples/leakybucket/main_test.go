package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

const want = `call 1 at 0s
call 2 at 100ms
call 3 at 200ms
call 4 at 300ms
reserved, to act in 0s
reserved, to act in 0s
reserved, to act in 0s
reserved, to act in 1s
cancelled the last, so the bucket is just full; allowed: false
cancelled the first twice, so one slot is back; allowed: true false
`

func TestCallsArePacedAndCancelRefundsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		err := run(t.Context(), &out)
		if diff := cmp.Diff(want, out.String()); err != nil || diff != "" {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
	})
}
