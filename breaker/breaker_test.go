package breaker_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/weir/weir/breaker"
	"github.com/weir/weir/clock"
)

var (
	errDown   = errors.New("down")
	errBadArg = errors.New("bad argument")
)

func succeed(context.Context) error { return nil }
func fail(context.Context) error    { return errDown }

func hang(ctx context.Context) error {
	<-ctx.Done()
	return fmt.Errorf("store: %w", ctx.Err())
}

func virtual(opts ...breaker.Option) (*breaker.Breaker, *clock.Virtual) {
	now := clock.NewVirtual(time.Unix(1e9, 0))
	return breaker.New(append(opts,
		breaker.WithClock(now),
		breaker.WithIgnore(func(err error) bool { return errors.Is(err, errBadArg) }),
	)...), now
}

// cooledDown returns a breaker whose next call is the probe.
func cooledDown(t *testing.T) (*breaker.Breaker, *clock.Virtual) {
	b, now := virtual(breaker.WithThreshold(1))
	_ = b.Do(t.Context(), fail)
	now.Advance(time.Second)
	return b, now
}

// begin starts a call. If it is let through, finish ends it with a result.
func begin(b *breaker.Breaker) (finish func(error)) {
	results, began, done := make(chan error), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		_ = b.Do(context.Background(), func(context.Context) error {
			close(began)
			return <-results
		})
	}()
	select {
	case <-done:
		return nil
	case <-began:
		return func(err error) {
			results <- err
			<-done
		}
	}
}

func wantState(t *testing.T, b *breaker.Breaker, want breaker.State) {
	t.Helper()
	if got := b.State(); got != want {
		t.Fatalf("state is %v, want %v", got, want)
	}
}

func wantDo(t *testing.T, b *breaker.Breaker, f func(context.Context) error, want error) {
	t.Helper()
	if err := b.Do(t.Context(), f); !errors.Is(err, want) {
		t.Fatalf("Do returned %v, want %v", err, want)
	}
}

func TestByDefaultFiveFailuresOpenItForOneSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := breaker.New()
		for range 5 {
			wantDo(t, b, fail, errDown)
		}
		time.Sleep(time.Second - 1)
		wantDo(t, b, func(context.Context) error { panic("called while open") }, breaker.ErrOpen)
		time.Sleep(time.Nanosecond)
		wantDo(t, b, succeed, nil)
		wantState(t, b, breaker.Closed)
	})
}

func TestOneOfTwentyRacersProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := cooledDown(t)
		var reached, refused atomic.Int32
		release := make(chan struct{})
		for range 20 {
			go func() {
				err := b.Do(t.Context(), func(context.Context) error {
					reached.Add(1)
					<-release
					return nil
				})
				if errors.Is(err, breaker.ErrOpen) {
					refused.Add(1)
				}
			}()
		}
		synctest.Wait()
		close(release)
		synctest.Wait()
		if reached.Load() != 1 || refused.Load() != 19 {
			t.Errorf("%d reached the store and %d were refused, want 1 and 19", reached.Load(), refused.Load())
		}
		wantState(t, b, breaker.Closed)
	})
}

func TestALaterProbeRunsHoweverAProbeEnds(t *testing.T) {
	for name, c := range map[string]struct {
		probe     func(ctx context.Context, cancel func()) error
		want      breaker.State
		wantPanic any
	}{
		"fails":        {func(context.Context, func()) error { return errDown }, breaker.Open, nil},
		"panics":       {func(context.Context, func()) error { panic("boom") }, breaker.Open, "boom"},
		"exits":        {func(context.Context, func()) error { runtime.Goexit(); return nil }, breaker.Open, nil},
		"is cancelled": {func(ctx context.Context, cancel func()) error { cancel(); return hang(ctx) }, breaker.HalfOpen, nil},
		"is ignored":   {func(context.Context, func()) error { return errBadArg }, breaker.HalfOpen, nil},
	} {
		t.Run(name, func(t *testing.T) {
			b, now := cooledDown(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			panicked := make(chan any)
			go func() {
				defer func() { panicked <- recover() }()
				_ = b.Do(ctx, func(ctx context.Context) error { return c.probe(ctx, cancel) })
			}()
			if got := <-panicked; got != c.wantPanic {
				t.Errorf("the caller saw the panic %v, want %v", got, c.wantPanic)
			}
			wantState(t, b, c.want)
			now.Advance(time.Second)
			wantDo(t, b, succeed, nil)
			wantState(t, b, breaker.Closed)
		})
	}
}

func TestCallersWhoCancelLeaveItClosed(t *testing.T) {
	for name, f := range map[string]func(context.Context) error{"error": hang, "cause": context.Cause} {
		t.Run(name, func(t *testing.T) {
			b := breaker.New(breaker.WithThreshold(2))
			wantDo(t, b, fail, errDown)
			for range 100 {
				ctx, cancel := context.WithCancelCause(t.Context())
				_ = b.Do(ctx, func(ctx context.Context) error {
					cancel(errors.New("the user left"))
					return f(ctx)
				})
				cancel(nil)
			}
			wantState(t, b, breaker.Closed)
			wantDo(t, b, fail, errDown)
			wantState(t, b, breaker.Open) // they were no successes either
		})
	}
}

func TestOnlyTheCallersOwnCancellationIsExcused(t *testing.T) {
	b := breaker.New(breaker.WithThreshold(2))
	wantDo(t, b, func(context.Context) error { return context.Canceled }, context.Canceled)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_ = b.Do(ctx, fail)
	wantState(t, b, breaker.Open)
}

func TestAHangPastTheCallersDeadlinesOpensIt(t *testing.T) {
	for timeout, want := range map[time.Duration]breaker.State{
		time.Millisecond: breaker.Open,
		0:                breaker.Closed, // these were late before they came
	} {
		synctest.Test(t, func(t *testing.T) {
			b := breaker.New()
			for range 5 {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				_ = b.Do(ctx, hang)
				cancel()
			}
			wantState(t, b, want)
		})
	}
}

func TestASlowCallDoesNotMoveALaterState(t *testing.T) {
	b, now := virtual(breaker.WithThreshold(1))
	first, second, third := begin(b), begin(b), begin(b)
	wantDo(t, b, fail, errDown)
	first(nil)
	wantState(t, b, breaker.Open)
	now.Advance(time.Second)
	probe := begin(b)
	second(errBadArg)
	wantDo(t, b, succeed, breaker.ErrOpen)
	probe(nil)
	third(errDown)
	wantState(t, b, breaker.Closed)
}

func TestAClockSetBackDoesNotLengthenTheCooldown(t *testing.T) {
	changes := 0
	b, now := virtual(breaker.WithThreshold(1), breaker.OnChange(func(_, _ breaker.State) { changes++ }))
	wantDo(t, b, fail, errDown)
	now.Set(now.Now().Add(-time.Hour))
	wantState(t, b, breaker.Open)
	if changes != 1 {
		t.Errorf("%d changes were reported, want 1", changes)
	}
	now.Advance(time.Second)
	wantState(t, b, breaker.HalfOpen)
}

func TestOverlappingCallsFollowThePlainModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		threshold := rapid.IntRange(1, 3).Draw(t, "threshold")
		cooldown := rapid.IntRange(1, 3).Draw(t, "cooldown")
		var got, want []breaker.State
		b, now := virtual(
			breaker.WithThreshold(threshold),
			breaker.WithCooldown(time.Duration(cooldown)),
			breaker.OnChange(func(_, to breaker.State) { got = append(got, to) }),
		)
		type call struct {
			finish  func(error)
			changes int // before it began
		}
		var (
			calls            []call
			state            breaker.State
			failures, waited int
			probing          bool
		)
		enter := func(s breaker.State) { state, failures, waited, probing, want = s, 0, 0, false, append(want, s) }
		defer func() {
			for _, c := range calls {
				c.finish(errBadArg)
			}
		}()
		t.Repeat(map[string]func(*rapid.T){
			"begin": func(t *rapid.T) {
				finish := begin(b)
				if finish != nil {
					calls = append(calls, call{finish, len(want)})
				}
				if admit := state != breaker.Open && !probing; admit != (finish != nil) {
					t.Fatalf("admitted: %v, want %v", !admit, admit)
				}
				probing = state == breaker.HalfOpen
			},
			"finish": func(t *rapid.T) {
				if len(calls) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(calls)-1).Draw(t, "call")
				err := rapid.SampledFrom([]error{errDown, nil, errBadArg}).Draw(t, "result")
				c := calls[i]
				calls = append(calls[:i], calls[i+1:]...)
				c.finish(err)
				switch {
				case c.changes != len(want):
				case errors.Is(err, errBadArg):
					probing = false
				case err == nil && probing:
					enter(breaker.Closed)
				case err == nil:
					failures = 0
				case probing || failures+1 == threshold:
					enter(breaker.Open)
				default:
					failures++
				}
			},
			"tick": func(*rapid.T) {
				now.Advance(1)
				if waited++; state == breaker.Open && waited == cooldown {
					enter(breaker.HalfOpen)
				}
			},
			"": func(t *rapid.T) {
				if s := b.State(); s != state {
					t.Fatalf("state is %v, want %v", s, state)
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Fatalf("changes (-want +got):\n%s", diff)
				}
			},
		})
	})
}

// noClock panics if it is read.
type noClock struct{ clock.Clock }

func TestAClosedBreakerAllocatesNothingAndReadsNoClock(t *testing.T) {
	b := breaker.New(breaker.WithClock(noClock{}))
	ctx := t.Context()
	if n := testing.AllocsPerRun(100, func() { _, _ = b.Do(ctx, fail), b.Do(ctx, succeed) }); n != 0 {
		t.Errorf("%v allocations, want 0", n)
	}
}

func BenchmarkClosed(b *testing.B) {
	br := breaker.New()
	ctx := b.Context()
	for b.Loop() {
		_ = br.Do(ctx, succeed)
	}
}
