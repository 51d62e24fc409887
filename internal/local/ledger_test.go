package local

import (
	"math"
	"slices"
	"testing"
)

func TestCancelledNeighboursBecomeOneHole(t *testing.T) {
	var g ledger
	first, second, third := g.record(1), g.record(2), g.record(3)
	g.record(4)
	for _, s := range []span{first, third, second} {
		g.cancel(s, 100)
	}
	if want := []span{{0, 6}}; !slices.Equal(g.holes, want) {
		t.Errorf("holes %v, want %v", g.holes, want)
	}
}

func TestAHoleIsForgottenOnceNothingOlderIsLeft(t *testing.T) {
	for used, want := range map[int64]int{5: 1, 4: 0} {
		var g ledger
		g.record(1)
		s := g.record(2)
		g.record(4)
		if g.cancel(s, used); len(g.holes) != want {
			t.Errorf("with %d used: holes %v, want %d", used, g.holes, want)
		}
	}
}

func TestTheTotalOfLaterChargesDoesNotTurnNegative(t *testing.T) {
	var g ledger
	s := g.record(1)
	g.record(math.MaxInt64)
	g.record(1)
	if got := g.after(s); got != math.MaxInt64 {
		t.Errorf("after = %d, want the largest int64", got)
	}
}
