package limittest

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/internal/harness"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
)

// noRaces saves the real time that races take, where a test is about something else.
var noRaces = Waive(Atomic)

func TestEachFaultIsFoundAtAnySeedAndNamed(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) { harness.ExpectBroken(t, check(t, fault.newLimiter), fault.breaks) })
	}
}

func TestALimiterThatPanicsOrBlocksFails(t *testing.T) {
	for name, newLimiter := range map[string]factory{
		"panics":              before(func(*faulty, int) { panic("oops") }),
		"panics in a waiter":  waiting(func(context.Context, *faulty, int) error { panic("oops") }),
		"blocks on a channel": before(func(*faulty, int) { select {} }),
		"is nil":              func(limit.Limit, clock.Clock) limit.Limiter { return nil },
	} {
		t.Run(name, func(t *testing.T) { harness.ExpectBroken(t, check(t, newLimiter), harness.Returns) })
	}
}

func TestAWaiverExcusesOnePromiseAndNoOther(t *testing.T) {
	for _, name := range []string{
		"says to retry a tick late", "never says Never", "waits until the deadline",
		"is always at rest", "leaves a goroutine running",
	} {
		t.Run(name, func(t *testing.T) {
			fault := faults[name]
			Run(t, fault.newLimiter, Waive(fault.breaks), noRaces)
			harness.ExpectBroken(t, check(t, fault.newLimiter, Waive(Backwards)), fault.breaks)
		})
	}
}

func TestOnlyStrictDemandsAQueueAndRefunds(t *testing.T) {
	for promise, newLimiter := range map[Promise]factory{
		Refund: withFault(func(f *faulty) { f.cancel = func(limit.Reservation, int) {} }),
		Queue: func(l limit.Limit, c clock.Clock) limit.Limiter {
			return limit.FromFunc(tokenbucket.New(l, limit.WithClock(c)).Take, limit.WithClock(c))
		},
	} {
		Run(t, newLimiter, noRaces)
		harness.ExpectBroken(t, check(t, newLimiter, Strict()), promise)
	}
}

func TestRunPrintsAShrunkFailureAndWritesNoFile(t *testing.T) {
	const child = "LIMITTEST_FAIL"
	if os.Getenv(child) != "" {
		Run(t, faults["says to retry a tick late"].newLimiter)
		return
	}
	self, err := os.Executable()
	if err != nil {
		t.Skipf("cannot run this test again as a process: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), child+"=1")
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Fatalf("the broken limiter passed:\n%s", out)
	}

	_, report, _ := strings.Cut(string(out), "limittest: ")
	report, _, _ = strings.Cut(report, "\nFAIL")
	want := `broken promise RetryAfter: RetryAfter is tight
by an earlier RetryAfter a cost of 1 fits in 1ns, by this answer in 0s
shrunk sequence of calls:
  newLimiter(5/s)
  Take(0) = allowed, Remaining 5
  Take(5) = allowed, Remaining 0
  Take(1) = refused, Remaining 0, RetryAfter 200.000001ms
  the clock advances 200ms
  Take(1) = allowed, Remaining 0
if this is by design: limittest.Waive(limittest.RetryAfter)`
	if diff := cmp.Diff(want, strings.ReplaceAll(report, "\n        ", "\n")); diff != "" {
		t.Errorf("report (-want +got):\n%s", diff)
	}
	if files, err := os.ReadDir(cmd.Dir); err != nil || len(files) > 0 {
		t.Errorf("left %v behind (%v)", files, err)
	}
}
