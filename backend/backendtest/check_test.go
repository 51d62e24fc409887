package backendtest

import (
	"errors"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/internal/harness"
	"github.com/weir/weir/limit"
)

// noRaces saves the real time that races take, where a test is about something else.
var noRaces = Waive(Atomic)

func TestEachFaultIsFoundAtAnySeedAndNamed(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			if fault.breaks != Atomic {
				t.Parallel()
			} else if runtime.GOMAXPROCS(0) < 2 {
				t.Skip("on one processor a race that never yields is found only by luck")
			}
			harness.ExpectBroken(t, check(t, fault.newBackend), fault.breaks)
		})
	}
}

func TestABackendThatPanicsOrCannotAnswerFails(t *testing.T) {
	harness.ExpectBroken(t, check(t, rewriting(func(*backend.Charge) { panic("oops") })), harness.Returns)
	harness.ExpectBroken(t, check(t, withFault(func(f *faulty) {
		f.takeAll = func([]backend.Charge) ([]limit.Decision, error) { return nil, errors.New("no route") }
	})), harness.Returns)
}

func TestOneDegradedAnswerIsNoFailure(t *testing.T) {
	var calls atomic.Int64
	Run(t, onlyTake(after(func(_ *faulty, _ backend.Charge, d *limit.Decision) { d.Degraded = calls.Add(1) == 5 })), noRaces)
}

func TestAWaiverExcusesOnePromiseAndNoOther(t *testing.T) {
	for _, name := range []string{"charges refusals, with only Take", "ignores Reset", "says to retry a tick late"} {
		t.Run(name, func(t *testing.T) {
			fault := faults[name]
			Run(t, fault.newBackend, Waive(fault.breaks), noRaces)
			harness.ExpectBroken(t, check(t, fault.newBackend, Waive(Keys)), fault.breaks)
		})
	}
}

func TestAFailureShowsTheCallsThatLedToIt(t *testing.T) {
	f := check(t, onlyTake(chargesRefusals))
	if f == nil {
		t.Fatal("the backend passed")
	}
	want := []string{
		`Take("k", 10/40d, cost 8) = allowed, Remaining 2`,
		`Take("k", 10/40d, cost 0) = allowed, Remaining 2`,
		`Take("k", 10/40d, cost 5) = refused, Remaining 2, RetryAfter 400h48m46.83s`,
		`Take("k", 10/40d, cost 0) = refused, Remaining 0, RetryAfter 400h48m46.83s`,
	}
	if diff := cmp.Diff(want, f.Calls); diff != "" {
		t.Errorf("calls (-want +got):\n%s", diff)
	}
}
