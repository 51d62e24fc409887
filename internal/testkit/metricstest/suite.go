package metricstest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/inflight"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
)

// Run fails t unless the adapter records what it should, under these names.
// Each call of newRig must return an adapter that has recorded nothing.
// Run counts allocations, so t must not be parallel.
func Run(t *testing.T, names Names, newRig func() Rig) {
	s := suite{names, newRig}
	t.Run("EachRuleAnswersForItselfAndDryRunsStandApart", s.rules)
	t.Run("APolicysErrorsAreCountedByKind", s.policyErrors)
	t.Run("AnOutageShowsFromZeroAndClears", s.outage)
	t.Run("StoreCallsAreTimedInSecondsAndErrorsCountedByKind", s.storeCalls)
	t.Run("KeysAreCountedWhenTheyAreRead", s.keys)
	t.Run("CallsInProgressAreReadFromEachKindOfLimiter", s.inFlight)
	t.Run("ANilPointerPanicsAtOnceAndNotInACollection", s.nilPointer)
	t.Run("AnyNameSurvivesAsText", s.anyName)
	t.Run("RacersLoseNoCountAndKeysAddNoSeries", s.racers)
	t.Run("RecordingDoesNotAllocate", s.allocations)
}

type suite struct {
	Names
	newRig func() Rig
}

// A store admits everything, unless it is told to be slow or to fail.
type store struct {
	takes time.Duration
	err   error
}

func (s *store) Take(ctx context.Context, key string, _ limit.Limit, _ int) (limit.Decision, error) {
	select {
	case <-time.After(s.takes):
	case <-ctx.Done():
		return limit.Decision{}, ctx.Err()
	}
	if s.err != nil {
		return limit.Decision{}, fmt.Errorf("key %q: %w", key, s.err)
	}
	return limit.Decision{Allowed: true}, nil
}

func (s suite) rules(t *testing.T) {
	r := s.newRig()
	login, trial := PerUser("login", "2/min"), PerUser("trial", "1/min")
	trial.Quota.DryRun = true
	p := Policy(r, "api", nil, login, PerUser("daily", "9/day"), trial)
	for range 3 {
		Must(p.Take(t.Context(), Secret))
		Must(p.Peek(t.Context(), Secret))
	}
	if err := p.Block(t.Context(), Secret, "login", time.Hour); err != nil {
		t.Fatal(err)
	}
	Must(p.Take(t.Context(), Secret))

	r.Expect(t, s.Verdicts, Series{
		"degraded=false outcome=allowed policy=api": 2,
		"degraded=false outcome=refused policy=api": 1,
		"degraded=false outcome=blocked policy=api": 1,
	})
	r.Expect(t, s.Decisions, Series{
		"degraded=false outcome=allowed policy=api rule=login": 2,
		"degraded=false outcome=refused policy=api rule=login": 1,
		"degraded=false outcome=blocked policy=api rule=login": 1,
		"degraded=false outcome=allowed policy=api rule=daily": 4,
	})
	r.Expect(t, s.DryRunDecisions, Series{
		"degraded=false outcome=allowed policy=api rule=trial": 1,
		"degraded=false outcome=refused policy=api rule=trial": 3,
	})
}

func (s suite) outage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, flaky := s.newRig(), &store{err: errors.New("connection refused")}
		p := Policy(r, "api", Must(backend.NewClient(flaky, r.Store("main"))), PerUser("", "100/min"))
		r.Expect(t, s.StoreDegraded, Series{"store=main": 0})
		r.Expect(t, s.StoreErrors, Series{"kind=timeout store=main": 0, "kind=unavailable store=main": 0})

		for range 8 {
			Must(p.Take(t.Context(), Secret))
		}
		Must(backend.NewClient(&store{}, r.Store("main"))) // a healthy namesake hides nothing
		r.Expect(t, s.StoreDegraded, Series{"store=main": 1})
		r.Expect(t, s.StoreErrors, Series{"kind=timeout store=main": 0, "kind=unavailable store=main": 5})

		flaky.err = nil
		time.Sleep(time.Second)
		Must(p.Take(t.Context(), Secret))
		r.Expect(t, s.StoreDegraded, Series{"store=main": 0})
		r.Expect(t, s.Verdicts, Series{"degraded=true outcome=allowed policy=api": 8, "degraded=false outcome=allowed policy=api": 1})
		r.Expect(t, s.Decisions, Series{
			"degraded=true outcome=allowed policy=api rule=":  8,
			"degraded=false outcome=allowed policy=api rule=": 1,
		})
	})
}

func (s suite) storeCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := s.newRig()
		for name, b := range map[string]*store{
			"slow": {takes: 20 * time.Millisecond}, "hung": {takes: time.Hour}, "damaged": {err: backend.ErrUnreadable},
		} {
			Must(backend.NewClient(b, r.Store(name))).Limiter(Secret, limit.MustParse("1/s")).Allow()
		}
		r.Expect(t, s.StoreDuration, Series{
			"op=take store=damaged le=0.0001": 1, "op=take store=slow le=0.025": 1, "op=take store=hung le=0.1": 1,
		})
		r.Expect(t, s.StoreErrors, Series{
			"kind=timeout store=slow": 0, "kind=unavailable store=slow": 0,
			"kind=timeout store=hung": 1, "kind=unavailable store=hung": 0,
			"kind=timeout store=damaged": 0, "kind=unavailable store=damaged": 0, "kind=unreadable store=damaged": 1,
		})
	})
}

func (s suite) keys(t *testing.T) {
	r := s.newRig()
	users := keyed.New(func(int) limit.Limiter { return tokenbucket.New(limit.MustParse("1/day")) })
	p := Policy(r, "api", nil, PerUser("a", "1/s"), PerUser("b", "1/s"))
	r.Keys("users", users)
	r.Keys("api", p)
	r.Expect(t, s.Keys, Series{"name=users": 0, "name=api": 0})

	users.Allow(1)
	Must(p.Take(t.Context(), Secret))
	r.Expect(t, s.Keys, Series{"name=users": 1, "name=api": 2})

	r.Keys("users", nil)
	r.Keys("api", backend.NewMemory())
	r.Expect(t, s.Keys, Series{"name=api": 0})
}

func (s suite) nilPointer(t *testing.T) {
	r := s.newRig()
	for metric, add := range map[string]func(){
		s.Keys:         func() { r.Keys("users", (*keyed.Manager[int])(nil)) },
		s.InFlightUsed: func() { r.InFlight("api", (*inflight.Limiter)(nil)) },
	} {
		t.Run(metric, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("there was no panic")
				}
				r.Expect(t, metric, Series{})
			}()
			add()
		})
	}
}

func (s suite) anyName(t *testing.T) {
	for name, want := range map[string]string{"a\xffb": "a\uFFFDb", "größe \"1\"\n\\{}": "größe \"1\"\n\\{}"} {
		r := s.newRig()
		p := Policy(r, name, Must(backend.NewClient(backend.NewMemory(), r.Store(name))), PerUser(name, "1/day"))
		r.Keys(name, p)
		Must(p.Take(t.Context(), Secret))
		r.Expect(t, s.Decisions, Series{"degraded=false outcome=allowed policy=" + want + " rule=" + want: 1})
		r.Expect(t, s.StoreDegraded, Series{"store=" + want: 0})
		r.Expect(t, s.Keys, Series{"name=" + want: 1})
	}
}

func (s suite) racers(t *testing.T) {
	r := s.newRig()
	p := Policy(r, "api", nil, PerUser("a", "1/s"))
	var racers sync.WaitGroup
	for i := range 50 {
		racers.Go(func() {
			Must(p.Take(t.Context(), fmt.Sprint(Secret, i)))
			r.Keys("api", p)
		})
	}
	r.Read(t, s.Keys)
	racers.Wait()
	r.Expect(t, s.Decisions, Series{"degraded=false outcome=allowed policy=api rule=a": 50})
}
