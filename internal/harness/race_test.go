package harness

import (
	"sync/atomic"
	"testing"
)

func TestARacersPanicIsAFailure(t *testing.T) {
	f := patient.Watch(func(trace *Trace) { trace.Race(4, func(int) { panic("oops") }) })
	if f == nil || f.Promise != Returns {
		t.Errorf("got %+v, want Returns broken", f)
	}
}

func TestHammerCountsWhatWasAdmitted(t *testing.T) {
	var calls atomic.Int64
	if got := new(Trace).Hammer(1000, func() bool { return calls.Add(1) <= 10 }); got != 10 {
		t.Errorf("Hammer = %d, want 10", got)
	}
}
