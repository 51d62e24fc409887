package harness

import (
	"testing"
	"time"

	"github.com/weir/weir/limit"
)

func TestExcessAllowsWhatWindowsDoAndNoMore(t *testing.T) {
	at := func(ms, cost int) Admission { return Admission{time.UnixMilli(int64(ms)), cost} }
	for want, admitted := range map[string][]Admission{
		"": {at(1000, 5), at(999, 5), at(2000, 5), at(3000, 5)},
		"6 passed at one instant, and the capacity is 5": {at(0, 3), at(0, 3)},
		"11 passed in 2ms, where 5/s allows 10 at most":  {at(0, 1), at(9000, 5), at(9001, 5), at(9002, 1)},
	} {
		if got := Excess(admitted, limit.Per(5, time.Second), 5); got != want {
			t.Errorf("Excess(%v) = %q, want %q", admitted, got, want)
		}
	}
}
