package harness

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/limit"
)

func TestAReportNamesThePromiseTheCallsAndTheWaiver(t *testing.T) {
	f := patient.Watch(func(trace *Trace) {
		trace.Logf("TakeAll()")
		trace.Result(nil, limit.Decision{Allowed: true, Remaining: 2}, limit.Decision{RetryAfter: limit.Never},
			limit.Decision{Blocked: true, RetryAfter: time.Second})
		trace.Logf("Reset()")
		trace.Result(nil)
		trace.Logf("Block()")
		trace.Result(errors.New("down"))
		trace.Require(false, "Block", "it is an error")
	})
	f.Seed = 7
	want := `pkg: broken promise Block: it blocks
it is an error
shrunk sequence of calls:
  TakeAll() = allowed, Remaining 2; refused, Remaining 0, RetryAfter Never; blocked, Remaining 0, RetryAfter 1s
  Reset() = ok
  Block() = error "down"
to repeat it: -rapid.seed=7
if this is by design: pkg.Waive(pkg.Block)`
	if diff := cmp.Diff(want, f.Report("pkg", "it blocks")); diff != "" {
		t.Errorf("report (-want +got):\n%s", diff)
	}
}

func TestALongReportLeavesOutTheMiddle(t *testing.T) {
	got := (&Failure{Promise: Returns, Calls: strings.Split(strings.Repeat("c", 100), "")}).Report("pkg", "")
	if !strings.Contains(got, "... 70 more ...") || strings.Count(got, "  c") != 30 || strings.Contains(got, "Waive") {
		t.Errorf("want 30 calls, a gap of 70 and no waiver, got:\n%s", got)
	}
}
