package sweep

import (
	"runtime"
	"testing"
	"time"
	"weak"
)

const year = 365 * 24 * time.Hour

func TestSweepsRunOnlyWhileThereAreKeys(t *testing.T) {
	s := newSet(2000, false)
	for round := range 2 {
		s.clock.Advance(time.Hour)
		for range 2000 {
			s.add(&key{rest: true})
		}
		s.clock.Advance(time.Hour)
		if s.Len() != 0 || s.sweeps != round+1 {
			t.Fatalf("%d keys after %d sweeps, want 0 after %d", s.Len(), s.sweeps, round+1)
		}
	}
}

func TestAKeyAddedDuringASweepIsSwept(t *testing.T) {
	s := newSet(2, false)
	s.add(&key{rest: true})
	s.onLook = func() {
		s.onLook = func() {}
		s.add(&key{rest: true})
	}
	s.clock.Advance(time.Minute)
	if s.Len() != 0 || s.sweeps != 2 {
		t.Errorf("%d keys after %d sweeps, want 0 after 2", s.Len(), s.sweeps)
	}
}

func TestQuietYearsCostFewSweepsAndANewKeyEndsThePause(t *testing.T) {
	s := newSet(100, false)
	s.fill()
	s.clock.Advance(50 * year)
	if s.sweeps > 25_000 {
		t.Errorf("%d sweeps in 50 quiet years", s.sweeps)
	}
	s.Forget(s.keys[0])
	s.add(&key{rest: true})
	s.clock.Advance(30 * time.Second)
	if s.Len() != 99 {
		t.Errorf("%d keys one regular pause after a new one, want 99", s.Len())
	}
}

func TestSweepsStayRegularWhileKeysAreUsed(t *testing.T) {
	s := newSet(1, false)
	s.active = true
	s.fill()
	s.clock.Advance(100 * time.Hour)
	if want := 100 * 120; s.sweeps != want {
		t.Errorf("%d sweeps, want %d", s.sweeps, want)
	}
}

func TestATimerStoppedTooLateDoesNotSweep(t *testing.T) {
	s := newSet(1, false)
	s.fill()
	s.timer.pending = nil // as if Stop could no longer reach it
	s.arm(30 * time.Second)
	s.clock.Advance(time.Minute)
	if s.sweeps != 2 {
		t.Errorf("%d sweeps, want 2", s.sweeps)
	}
}

func TestTheTimerDoesNotKeepAnAbandonedSet(t *testing.T) {
	s := newSet(1, false)
	s.fill()
	c, abandoned := s.clock, weak.Make(s)
	runtime.GC()
	if abandoned.Value() != nil {
		t.Error("the set is still reachable")
	}
	c.Advance(time.Hour)
}
