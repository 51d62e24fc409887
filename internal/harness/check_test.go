package harness

import (
	"flag"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// A tally breaks the promise "Small" once its sum reaches 10.
type tally struct {
	trace *Trace
	sum   int
}

func add(s *tally, n int) {
	s.trace.Logf("add(%d)", n)
	s.sum += n
	s.trace.Require(s.sum < 10, "Small", "the sum is %d", s.sum)
}

func adding(ns ...int) (sc Script[*tally]) {
	for _, n := range ns {
		sc.Steps = append(sc.Steps, Step[*tally]{add, n})
	}
	return sc
}

func play(trace *Trace, sc Script[*tally]) { sc.Play(&tally{trace: trace}) }

var patient = Runner{Patience: time.Minute}

func TestAFailureIsShrunk(t *testing.T) {
	f := Check(patient, []Script[*tally]{adding(1, 2), adding(0, 0, 1000, 3)}, play)
	want := &Failure{Promise: "Small", Reason: "the sum is 10", Calls: []string{"add(10)"}}
	if diff := cmp.Diff(want, f, cmp.AllowUnexported(Failure{})); diff != "" {
		t.Errorf("failure (-want +got):\n%s", diff)
	}
}

func TestShrinkingKeepsToOnePromise(t *testing.T) {
	f := Check(patient, []Script[*tally]{adding(4, 6)}, func(trace *Trace, sc Script[*tally]) {
		trace.Require(len(sc.Steps) == 2, "Whole", "a step is missing")
		play(trace, sc)
	})
	if diff := cmp.Diff([]string{"add(4)", "add(6)"}, f.Calls); diff != "" {
		t.Errorf("calls (-want +got):\n%s", diff)
	}
}

func TestACallThatHangsFailsTheRunWithoutShrinking(t *testing.T) {
	var stuck sync.Mutex
	stuck.Lock()
	defer stuck.Unlock()
	runs := make(chan struct{}, 10)
	hasty := Runner{Patience: 50 * time.Millisecond, Waived: []string{Returns}}
	f := Check(hasty, []Script[*tally]{adding(1, 2)}, func(*Trace, Script[*tally]) {
		runs <- struct{}{}
		stuck.Lock()
	})
	if f == nil || f.Promise != Returns || len(runs) > 1 {
		t.Errorf("got %+v after %d runs, want Returns broken after one", f, len(runs))
	}
}

func TestASeedRepeatsTheScriptThatItNames(t *testing.T) {
	gen := rapid.Custom(func(t *rapid.T) Script[*tally] { return adding(rapid.Int().Draw(t, "n")) })
	seed := flag.Lookup("rapid.seed").Value
	defer func(was string) { _ = seed.Set(was) }(seed.String())
	var third []int
	for i, s := range []string{"7", "9"} {
		if err := seed.Set(s); err != nil {
			t.Fatal(err)
		}
		if scripts := Draw(gen); len(scripts) > 2 {
			third = append(third, scripts[2-2*i].Steps[0].N)
		} else {
			t.Skip("-rapid.checks is under 3")
		}
	}
	if third[0] != third[1] {
		t.Errorf("the script of seed 9 adds %d when third, and %d when first", third[0], third[1])
	}
}
