package sweep

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAUsePromotesOnlyWhatHasFallenBehind(t *testing.T) {
	for forget, want := range map[bool][]int64{true: {0, 3, 2, 1}, false: {0, 0, 0, 0}} {
		r := NewRecency(Config{MaxKeys: 4, Forget: forget})
		var ranks [4]Rank
		for i := range ranks {
			r.Promote(&ranks[i])
		}
		r.Touch(&ranks[2])
		r.Touch(&ranks[0])
		var got []int64
		for i := range ranks {
			got = append(got, r.Unused(&ranks[i]))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("forget %v: unused (-want +got):\n%s", forget, diff)
		}
	}
}

func TestAUseStillPromotesUnderTheLargestMaximum(t *testing.T) {
	r := NewRecency(Config{MaxKeys: math.MaxInt, Forget: true})
	var rank Rank
	r.top.Store(1 << 29)
	if r.Touch(&rank); r.Unused(&rank) != 0 {
		t.Error("the rank was kept")
	}
}
