package sweep

import (
	"context"
	"testing"
	"time"
)

func TestTheOneKeyAtRestIsFound(t *testing.T) {
	s := newSet(1000, false)
	s.fill()
	for _, i := range []int{0, 999, 500, 501, 499} {
		s.keys[i].rest = true
		if !s.add(new(key)) || s.add(new(key)) {
			t.Fatalf("key %d at rest did not make room for exactly one", i)
		}
	}
}

func TestAFloodCostsAFewLooksEachAndTimeRestoresTheFullSearch(t *testing.T) {
	for _, forget := range []bool{false, true} {
		const n = 5000
		s := newSet(n, forget)
		s.fill()
		for range n {
			if s.add(new(key)) != forget {
				t.Fatalf("forget %v: the opposite came of a new key", forget)
			}
		}
		if s.looks > 50*n {
			t.Errorf("forget %v: %d looks for %d new keys", forget, s.looks, n)
		}
		s.clock.Advance(time.Second)
		last := s.keys[len(s.keys)-1]
		last.rest = true
		if !s.add(new(key)) || !last.gone {
			t.Errorf("forget %v: a second later, the key at rest was not found", forget)
		}
	}
}

func TestASlowSearchGivesUp(t *testing.T) {
	s := newSet(1000, false)
	s.fill()
	s.onLook = func() { s.clock.Advance(10 * time.Millisecond) }
	if s.add(new(key)) || s.looks != freeLooks {
		t.Errorf("%d looks, want a refusal after %d", s.looks, freeLooks)
	}
}

func TestForgettingTakesTheLongestUnusedThatMayGo(t *testing.T) {
	s := newSet(4, true)
	busy, recent, old, spared := &key{unused: -1}, &key{unused: 1}, &key{unused: 2}, &key{unused: 3}
	for _, k := range []*key{busy, old, recent, spared} {
		s.add(k)
	}
	take := func() bool {
		return s.MakeRoom(t.Context(), func() bool { return s.Reserve(1) }, func(k *key) bool { return k == spared })
	}
	if !take() || !old.gone || recent.gone {
		t.Error("the oldest did not go first")
	}
	if !take() || take() || busy.gone || spared.gone {
		t.Error("a key that had to stay is gone")
	}
}

func TestNothingIsForgottenInVain(t *testing.T) {
	s := newSet(1, true)
	s.fill()
	if !s.MakeRoom(t.Context(), func() bool { return true }, nil) || s.Len() != 1 {
		t.Error("a key was forgotten for one that a racer had added")
	}
	ctx, cancel := context.WithCancel(t.Context())
	s.onLook = cancel
	if s.MakeRoom(ctx, func() bool { return s.Reserve(1) }, nil) || s.Len() != 1 {
		t.Error("a key was forgotten for a caller that had left")
	}
}

func TestASearchEndsWhenAllPlacesAreOnlyReserved(t *testing.T) {
	s := newSet(1, true)
	s.Reserve(1)
	if s.add(new(key)) {
		t.Error("added past the maximum")
	}
}
