package otellimit_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/keyed"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/tokenbucket"
)

const secret = "s3cret-key"

// series holds values by their labels, written as "a=1 b=2" in the order of their names.
type series map[string]float64

func (r rig) expect(t *testing.T, name string, want series) {
	t.Helper()
	if diff := cmp.Diff(want, r.read(t, name)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func perUser(name, text string) policy.Rule[string] {
	return policy.Rule[string]{Name: name, Key: func(user string) string { return user }, Quota: policy.Quota{Limit: limit.MustParse(text)}}
}

func (r rig) policy(name string, b backend.Backend, rules ...policy.Rule[string]) *policy.Policy[string] {
	return must(policy.New(policy.Config[string]{
		Name: name, Backend: b, Rules: rules, Clock: clock.NewVirtual(time.Unix(0, 0)), Observe: r.Observe,
	}))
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

func TestEachRuleAnswersForItselfAndDryRunsStandApart(t *testing.T) {
	r := newRig()
	login, trial := perUser("login", "2/min"), perUser("trial", "1/min")
	trial.Quota.DryRun = true
	p := r.policy("api", nil, login, perUser("daily", "9/day"), trial)
	for range 3 {
		must(p.Take(t.Context(), secret))
		must(p.Peek(t.Context(), secret))
	}
	if err := p.Block(t.Context(), secret, "login", time.Hour); err != nil {
		t.Fatal(err)
	}
	must(p.Take(t.Context(), secret))

	r.expect(t, "weir.verdicts", series{
		"degraded=false outcome=allowed policy=api": 2,
		"degraded=false outcome=refused policy=api": 1,
		"degraded=false outcome=blocked policy=api": 1,
	})
	r.expect(t, "weir.decisions", series{
		"degraded=false outcome=allowed policy=api rule=login": 2,
		"degraded=false outcome=refused policy=api rule=login": 1,
		"degraded=false outcome=blocked policy=api rule=login": 1,
		"degraded=false outcome=allowed policy=api rule=daily": 4,
	})
	r.expect(t, "weir.dry_run.decisions", series{
		"degraded=false outcome=allowed policy=api rule=trial": 1,
		"degraded=false outcome=refused policy=api rule=trial": 3,
	})
}

func TestAnOutageShowsFromZeroAndClears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, s := newRig(), &store{err: errors.New("connection refused")}
		p := r.policy("api", must(backend.NewClient(s, r.Store("main"))), perUser("", "100/min"))
		r.expect(t, "weir.store.degraded", series{"store=main": 0})
		r.expect(t, "weir.store.errors", series{"kind=timeout store=main": 0, "kind=unavailable store=main": 0})

		for range 8 {
			must(p.Take(t.Context(), secret))
		}
		must(backend.NewClient(&store{}, r.Store("main"))) // a healthy namesake hides nothing
		r.expect(t, "weir.store.degraded", series{"store=main": 1})
		r.expect(t, "weir.store.errors", series{"kind=timeout store=main": 0, "kind=unavailable store=main": 5})

		s.err = nil
		time.Sleep(time.Second)
		must(p.Take(t.Context(), secret))
		r.expect(t, "weir.store.degraded", series{"store=main": 0})
		r.expect(t, "weir.verdicts", series{"degraded=true outcome=allowed policy=api": 8, "degraded=false outcome=allowed policy=api": 1})
		r.expect(t, "weir.decisions", series{
			"degraded=true outcome=allowed policy=api rule=":  8,
			"degraded=false outcome=allowed policy=api rule=": 1,
		})
	})
}

func TestStoreCallsAreTimedInSecondsAndErrorsCountedByKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		for name, s := range map[string]*store{
			"slow": {takes: 20 * time.Millisecond}, "hung": {takes: time.Hour}, "damaged": {err: backend.ErrUnreadable},
		} {
			must(backend.NewClient(s, r.Store(name))).Limiter(secret, limit.MustParse("1/s")).Allow()
		}
		r.expect(t, "weir.store.duration", series{
			"op=take store=damaged le=0.0001": 1, "op=take store=slow le=0.025": 1, "op=take store=hung le=0.1": 1,
		})
		r.expect(t, "weir.store.errors", series{
			"kind=timeout store=slow": 0, "kind=unavailable store=slow": 0,
			"kind=timeout store=hung": 1, "kind=unavailable store=hung": 0,
			"kind=timeout store=damaged": 0, "kind=unavailable store=damaged": 0, "kind=unreadable store=damaged": 1,
		})
	})
}

func TestKeysAreCountedWhenTheyAreRead(t *testing.T) {
	r := newRig()
	users := keyed.New(func(int) limit.Limiter { return tokenbucket.New(limit.MustParse("1/day")) })
	p := r.policy("api", nil, perUser("a", "1/s"), perUser("b", "1/s"))
	r.Keys("users", users)
	r.Keys("api", p)
	r.expect(t, "weir.keys", series{"name=users": 0, "name=api": 0})

	users.Allow(1)
	must(p.Take(t.Context(), secret))
	r.expect(t, "weir.keys", series{"name=users": 1, "name=api": 2})

	r.Keys("users", nil)
	r.Keys("api", backend.NewMemory())
	r.expect(t, "weir.keys", series{"name=api": 0})
}

func TestANilPointerPanicsInKeysAndNotLater(t *testing.T) {
	r := newRig()
	defer func() {
		if recover() == nil {
			t.Error("Keys did not panic")
		}
		r.expect(t, "weir.keys", series{})
	}()
	r.Keys("users", (*keyed.Manager[int])(nil))
}

func TestAnyNameSurvivesAsText(t *testing.T) {
	for name, want := range map[string]string{"a\xffb": "a\uFFFDb", "größe \"1\"\n\\{}": "größe \"1\"\n\\{}"} {
		r := newRig()
		p := r.policy(name, must(backend.NewClient(backend.NewMemory(), r.Store(name))), perUser(name, "1/day"))
		r.Keys(name, p)
		must(p.Take(t.Context(), secret))
		r.expect(t, "weir.decisions", series{"degraded=false outcome=allowed policy=" + want + " rule=" + want: 1})
		r.expect(t, "weir.store.degraded", series{"store=" + want: 0})
		r.expect(t, "weir.keys", series{"name=" + want: 1})
	}
}

func TestRacersLoseNoCountAndKeysAddNoSeries(t *testing.T) {
	r := newRig()
	p := r.policy("api", nil, perUser("a", "1/s"))
	var racers sync.WaitGroup
	for i := range 50 {
		racers.Go(func() {
			must(p.Take(t.Context(), fmt.Sprint(secret, i)))
			r.Keys("api", p)
		})
	}
	r.read(t, "weir.keys")
	racers.Wait()
	r.expect(t, "weir.decisions", series{"degraded=false outcome=allowed policy=api rule=a": 50})
}

// hotPaths has a verdict of two rules, and a call to a store that allocates nothing itself.
func hotPaths() map[string]func() {
	r, ctx := newRig(), context.Background()
	v := must(r.policy("api", nil, perUser("a", "1/s"), perUser("b", "1/s")).Take(ctx, secret))
	l := must(backend.NewClient(backend.NewMemory(), r.Store("main"))).Limiter(secret, limit.MustParse("1000000000/day"))
	return map[string]func(){"Observe": func() { r.Observe(ctx, v) }, "Store": func() { l.Allow() }}
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	for name, record := range hotPaths() {
		if n := testing.AllocsPerRun(100, record); n != 0 {
			t.Errorf("%s makes %v allocations", name, n)
		}
	}
}

func BenchmarkRecording(b *testing.B) {
	for name, record := range hotPaths() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				record()
			}
		})
	}
}
