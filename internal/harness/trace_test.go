package harness

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAWaivedPromiseEndsTheRunOnlyIfInsistedOn(t *testing.T) {
	var reached []string
	f := Runner{Patience: patient.Patience, Waived: []string{"A"}}.Watch(func(trace *Trace) {
		trace.Require(false, "A", "waived")
		reached = append(reached, "past Require")
		trace.Insist(false, "A", "waived")
		reached = append(reached, "past Insist")
	})
	if diff := cmp.Diff([]string{"past Require"}, reached); diff != "" || f != nil {
		t.Errorf("failure %+v, reached (-want +got):\n%s", f, diff)
	}
}

func TestAVoidRunIsForgottenButTheLastStands(t *testing.T) {
	runs := 0
	f := patient.Watch(func(trace *Trace) {
		trace.Retry(3, func() {
			runs++
			trace.Logf("run %d", runs)
			trace.Require(false, "A", "broken")
		}, func() bool { return true })
	})
	if diff := cmp.Diff([]string{"run 3"}, f.Calls); diff != "" {
		t.Errorf("calls (-want +got):\n%s", diff)
	}
}

func TestAnAbandonedRunPasses(t *testing.T) {
	if f := patient.Watch(func(trace *Trace) { trace.Abandon(); panic("not reached") }); f != nil {
		t.Errorf("got %+v", f)
	}
}
