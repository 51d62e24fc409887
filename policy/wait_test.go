package policy_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
)

const ms = time.Millisecond

// waited is the end of a Wait.
type waited struct {
	policy.Verdict
	err   error
	after time.Duration
}

// queue starts a Wait, and returns once it is over or asleep.
func (s subject) queue(ctx context.Context, r request) <-chan waited {
	done, began := make(chan waited, 1), time.Now()
	go func() {
		v, err := s.Wait(ctx, r)
		done <- waited{v, err, time.Since(began)}
	}()
	synctest.Wait()
	return done
}

func (s subject) admittedAfter(waiters ...<-chan waited) (after []time.Duration) {
	s.t.Helper()
	for _, waiter := range waiters {
		w := <-waiter
		must(s.t, w.err)
		equal(s.t, "allowed, peeked", []bool{true, false}, []bool{w.Allowed, w.Peeked()})
		after = append(after, w.after)
	}
	return after
}

// inBubble runs a test of c's policy on virtual time, and checks that it leaves no line.
func inBubble(t *testing.T, c config, test func(t *testing.T, p subject)) {
	synctest.Test(t, func(t *testing.T) {
		c.Clock = clock.System()
		p := build(t, c)
		test(t, p)
		equal(t, "lines left", 0, p.Lines())
	})
}

func perUser(q policy.Quota) rule { return rule{Name: "user", Key: user, Cost: tokens, Quota: q} }
func global(q policy.Quota) rule  { return rule{Name: "global", Cost: tokens, Quota: q} }

func TestWaitersForTheSameBudgetsAreServedInOrder(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(bucket("10/s")), {Name: "calls", Quota: bucket("20/s burst 1")}}}, func(t *testing.T, p subject) {
		p.take(spending(10))
		large := p.queue(ctx, spending(10))
		time.Sleep(500 * ms)
		equal(t, "waits", []time.Duration{1000 * ms, 600 * ms, 900 * ms, 1000 * ms},
			p.admittedAfter(large, p.queue(ctx, spending(1)), p.queue(ctx, spending(3)), p.queue(ctx, spending(1))))
	})
}

func TestOneTenantsWaitersDoNotHoldUpAnothers(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(bucket("10/10s")), global(bucket("100/s"))}}, func(t *testing.T, p subject) {
		p.take(spending(10))
		bob := request{user: "bob", tokens: 5}
		equal(t, "waits", []time.Duration{0, 0, 5 * time.Second, 10 * time.Second}, func() []time.Duration {
			stuck := p.queue(ctx, spending(10))
			return p.admittedAfter(p.queue(ctx, bob), p.queue(ctx, bob), p.queue(ctx, bob), stuck)
		}())
	})
}

func TestAWaiterLeavesTheSharedLineOnceItLacksItsOwnBudget(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(bucket("10/hour")), global(bucket("10/s"))}}, func(t *testing.T, p subject) {
		p.take(request{user: "eve", tokens: 10})
		first, second := p.queue(ctx, spending(1)), p.queue(ctx, request{user: "bob", tokens: 1})
		must(t, p.Block(ctx, ada, "user", time.Minute))
		equal(t, "waits", []time.Duration{100 * ms, time.Minute}, p.admittedAfter(second, first))
	})
}

func TestOtherTenantsSmallRequestsDoNotStarveALargeOneOfASharedBudget(t *testing.T) {
	calls := rule{Name: "calls", Key: user, Quota: bucket("40/s burst 1")}
	inBubble(t, config{Rules: []rule{calls, global(bucket("100/s"))}}, func(t *testing.T, p subject) {
		p.take(spending(100))
		busy, stop := context.WithTimeout(ctx, 20*time.Second)
		var wg sync.WaitGroup
		for i := range 6 {
			wg.Go(func() {
				for err := error(nil); err == nil; {
					_, err = p.Wait(busy, request{user: strconv.Itoa(i / 2), tokens: 1})
				}
			})
		}
		time.Sleep(time.Second)
		w := <-p.queue(ctx, spending(100))
		stop()
		wg.Wait()
		if w.err != nil || w.after > 1100*ms {
			t.Errorf("the large request ended after %v with %v, want about a second", w.after, w.err)
		}
	})
}

func TestADryRunOrAnUnlimitedRuleJoinsNoLine(t *testing.T) {
	plans := policy.Plans{"staff": {"global": quota("unlimited")}, "trial": {"global": dryRun("1/s")}}
	inBubble(t, config{Rules: []rule{perUser(quota("9/s")), global(quota("1/s"))}, Plan: plan, Plans: plans}, func(t *testing.T, p subject) {
		bob := request{user: "bob", tokens: 1}
		p.take(bob)
		equal(t, "waits", []time.Duration{time.Second, 0, 0}, p.admittedAfter(p.queue(ctx, bob), p.queue(ctx, on("staff", 1)), p.queue(ctx, on("trial", 1))))
	})
}

func TestAPlanThatLiftsARuleDoesNotWaitBehindThoseWhomItLimits(t *testing.T) {
	c := config{Rules: []rule{global(bucket("1/hour"))}, Plan: plan, Plans: policy.Plans{"pro": {"global": quota("unlimited")}}}
	inBubble(t, c, func(t *testing.T, p subject) {
		p.take(ada)
		equal(t, "waits", []time.Duration{time.Hour, 0}, p.admittedAfter(p.queue(ctx, ada), p.queue(ctx, on("pro", 1))))
	})
}

func TestRoomThatThePolicyMakesWakesAWaiter(t *testing.T) {
	for name, makeRoom := range map[string]func(subject, policy.Verdict) error{
		"Cancel": func(_ subject, v policy.Verdict) error { return v.Cancel(ctx) },
		"Settle": func(_ subject, v policy.Verdict) error { return v.Settle(ctx, "user", 4) },
		"Reset":  func(p subject, _ policy.Verdict) error { return p.Reset(ctx, on("free", 1), "user") },
		"SetPlans": func(p subject, _ policy.Verdict) error {
			return p.SetPlans(policy.Plans{"free": {"user": quota("20/hour")}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, config{Rules: []rule{perUser(quota("10/hour"))}, Plan: plan, Plans: policy.Plans{"free": nil}}, func(t *testing.T, p subject) {
				v := p.take(on("free", 10))
				first, second := p.queue(ctx, on("free", 3)), p.queue(ctx, on("free", 3))
				time.Sleep(ms)
				must(t, makeRoom(p, v))
				equal(t, "waits", []time.Duration{ms, ms}, p.admittedAfter(first, second))
			})
		})
	}
}

// afterEach runs a hook between a batch's decision and its reply.
type afterEach struct {
	*backend.Memory
	hook *func()
}

func (b afterEach) TakeAll(ctx context.Context, charges []backend.Charge) ([]limit.Decision, error) {
	defer (*b.hook)()
	return b.Memory.TakeAll(ctx, charges)
}

func TestARefundBetweenARefusalAndTheSleepIsNotMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hook := func() {}
		p := build(t, config{Clock: clock.System(), Backend: patient(t, afterEach{backend.NewMemory(), &hook}), Rules: []rule{perUser(quota("1/hour"))}})
		v := p.take(ada)
		hook = func() { _ = v.Cancel(ctx) }
		equal(t, "wait", []time.Duration{0}, p.admittedAfter(p.queue(ctx, ada)))
	})
}

func TestAWaitThatCannotEndFailsAtOnceWithItsRefusal(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(bucket("10/10s"))}}, func(t *testing.T, p subject) {
		soon, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		refused := func(r request, target error, retryAfter time.Duration) {
			t.Helper()
			w := <-p.queue(soon, r)
			is(t, w.err, target)
			says(t, w.err, `rule "user"`)
			equal(t, "time taken, RetryAfter", []time.Duration{0, retryAfter}, []time.Duration{w.after, w.RetryAfter})
			equal(t, "allowed, by the rule, peeked", []bool{false, false, false}, []bool{w.Allowed, w.Rules[0].Allowed, w.Peeked()})
			must(t, w.Cancel(ctx))
		}
		p.take(spending(8))
		refused(spending(11), limit.ErrNever, limit.Never)
		refused(spending(9), context.DeadlineExceeded, 7*time.Second)
		large := p.queue(ctx, spending(10))
		refused(spending(1), context.DeadlineExceeded, 8*time.Second) // it fits, but is behind
		equal(t, "used", []int{8}, p.used(ada))
		p.admittedAfter(large)
	})
}

func TestWaitersWhoLeaveSpendNothingAndTheNextMovesUp(t *testing.T) {
	inBubble(t, config{Rules: []rule{perUser(bucket("10/10s"))}}, func(t *testing.T, p subject) {
		p.take(spending(10))
		leaving, leave := context.WithCancel(ctx)
		left := []<-chan waited{p.queue(leaving, spending(10)), p.queue(leaving, spending(5))}
		next := p.queue(ctx, ada)
		leave()
		for _, waiter := range left {
			w := <-waiter
			is(t, w.err, context.Canceled)
			equal(t, "outcomes", 1, len(w.Rules))
		}
		equal(t, "wait", []time.Duration{time.Second}, p.admittedAfter(next))
	})
}

func TestAWaiterFailsWhenNewPlansLeaveItNoHope(t *testing.T) {
	for target, plans := range map[error]policy.Plans{limit.ErrNever: {"free": {"user": quota("0/s")}}, policy.ErrUnknownPlan: nil} {
		inBubble(t, config{Rules: []rule{perUser(quota("1/hour"))}, Plan: plan, Plans: policy.Plans{"free": nil}}, func(t *testing.T, p subject) {
			p.take(ada)
			waiter := p.queue(ctx, on("free", 1))
			must(t, p.SetPlans(plans))
			w := <-waiter
			is(t, w.err, target)
			equal(t, "time taken", 0, w.after)
		})
	}
}

func TestWaitingStartsNoBlockButSitsOneOut(t *testing.T) {
	q := bucket("1/s")
	q.BlockFor = time.Hour
	inBubble(t, config{Rules: []rule{perUser(q)}}, func(t *testing.T, p subject) {
		equal(t, "waits", []time.Duration{0, time.Second, 2 * time.Second}, p.admittedAfter(p.queue(ctx, ada), p.queue(ctx, ada), p.queue(ctx, ada)))
		p.take(ada)
		equal(t, "wait after a refusal", []time.Duration{time.Hour}, p.admittedAfter(p.queue(ctx, ada)))
	})
}

func TestEachWaiterIsObservedOnceAndAsksAFewTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 100
		var observed, measured atomic.Int32
		s := newSpy(clock.System())
		shared := global(bucket("1/s"))
		shared.Cost = func(request) int { measured.Add(1); return 1 }
		p := build(t, config{
			Clock: clock.System(), Backend: s, Rules: []rule{perUser(quota("9/s")), shared},
			Observe: func(context.Context, policy.Verdict) { observed.Add(1) },
		})
		var waiters []<-chan waited
		for i := range n {
			waiters = append(waiters, p.queue(ctx, request{user: strconv.Itoa(i % 40), tokens: 1}))
		}
		p.admittedAfter(waiters...)
		equal(t, "observed, measured", []int32{n, n}, []int32{observed.Load(), measured.Load()})
		if calls := s.batches.Load(); calls > 3*n {
			t.Errorf("%d waiters made %d calls", n, calls)
		}
	})
}

func TestEveryWaiterEndsAndIsChargedOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg, c := drawPolicy(t)
		cfg.Rules = append(cfg.Rules, rule{Name: "total", Quota: quota("1000/month")})
		requests := make([]request, rapid.IntRange(2, 12).Draw(t, "waiters"))
		for i := range requests {
			requests[i] = drawRequest(t, c)
		}
		rapid.SyncTest(t, func(t *rapid.T) {
			cfg.Clock = clock.System()
			p := build(t, cfg)
			var waiters []<-chan waited
			for _, r := range requests {
				waiters = append(waiters, p.queue(ctx, r))
			}
			admitted := 0
			for _, waiter := range waiters {
				if w := <-waiter; w.err == nil {
					admitted++
				} else {
					is(t, w.err, limit.ErrNever)
				}
			}
			total, _ := p.peek(ada).Rule("total")
			equal(t, "charged, lines left", []int{admitted, 0}, []int{total.Used, p.Lines()})
		})
	})
}
