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

func TestHammerCountsWhatWasAdmittedAndStopsWithoutBudget(t *testing.T) {
	var calls atomic.Int64
	var h Hammer
	if got := h.Round(new(Trace), 1000, func() bool { return calls.Add(1) <= 10 }); got != 10 || h.More() {
		t.Errorf("Round = %d and More = %t, want 10 and false", got, h.More())
	}
}
