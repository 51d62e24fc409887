// Package replay puts a trace through weir's limiters on virtual time, and
// counts what they decide. A refused request is dropped: nothing waits or
// retries, so it says nothing of how a queue would behave.
//
//	plan, err := replay.NewPlan(limit.MustParse("10/min"), replay.All()...)
//	result, err := plan.Run(t, replay.Options{Top: 10})
//	for _, outcome := range result.Outcomes {
//		fmt.Println(outcome.Strategy, outcome.Admitted)
//	}
package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/cmd/weir/internal/trace"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

// All returns every strategy.
func All() []strategy.Strategy {
	return []strategy.Strategy{
		strategy.TokenBucket, strategy.LeakyBucket, strategy.FixedWindow, strategy.SlidingWindow, strategy.SlidingLog,
	}
}

// A Plan is a limit and the strategies to try it with.
type Plan struct {
	Limit        limit.Limit
	Strategies   []strategy.Strategy // none is unset
	Inapplicable []Inapplicable
}

// Inapplicable is a strategy that cannot take the limit.
type Inapplicable struct {
	Strategy strategy.Strategy
	Reason   error
}

// NewPlan sorts the strategies into those that can take l and those that
// cannot. It is an error if none can.
func NewPlan(l limit.Limit, strategies ...strategy.Strategy) (Plan, error) {
	p := Plan{Limit: l}
	for _, s := range strategies {
		s = s.For(l)
		if err := s.Check(l); err != nil {
			p.Inapplicable = append(p.Inapplicable, Inapplicable{s, err})
		} else {
			p.Strategies = append(p.Strategies, s)
		}
	}
	if len(p.Strategies) == 0 && len(p.Inapplicable) > 0 {
		return Plan{}, p.Inapplicable[0].Reason
	}
	return p, nil
}

// Options are the settings of a run.
type Options struct {
	Top      int                // how many of the most refused keys to list
	Progress func(requests int) // called now and then, if not nil
}

// A Result is what each strategy of a plan did to a trace.
type Result struct {
	Plan
	Trace    *trace.Trace
	Cost     Total
	Timeline Timeline
	Outcomes []Outcome // one for each of Plan.Strategies
	Top      []Key     // by their refusals under all strategies together
}

// An Outcome is what one strategy did.
type Outcome struct {
	Strategy          strategy.Strategy
	Admitted, Refused int
	Never             int // refusals of a cost that the limit can never admit
	AdmittedCost      Total
	RefusedCost       Total
	RefusedKeys       int
	RefusedOverTime   []int // for each step of the Timeline
	Top               []Key
}

const progressEvery = 1 << 14

// Run replays t. Keys do not affect each other, so it takes them one at a time,
// and memory does not grow with their number as a keyed.Manager's would.
func (p Plan) Run(t *trace.Trace, opts Options) (*Result, error) {
	r := &run{
		Result:   &Result{Plan: p, Trace: t, Timeline: newTimeline(t)},
		opts:     opts,
		clock:    clock.NewVirtual(t.First),
		limiters: make([]limit.Limiter, len(p.Strategies)),
		rankings: make([]ranking, len(p.Strategies)),
		refused:  make([]int, len(p.Strategies)),
	}
	for _, s := range p.Strategies {
		factory, err := strategy.Factory[int](s, p.Limit, limit.WithClock(r.clock))
		if err != nil {
			return nil, err
		}
		r.factories = append(r.factories, factory)
		r.Outcomes = append(r.Outcomes, Outcome{Strategy: s, RefusedOverTime: make([]int, len(r.Timeline.Requests))})
	}
	for key := range t.Keys() {
		if err := r.replayKey(key); err != nil {
			return nil, err
		}
		r.rankKey(key)
	}
	r.Top = r.overall.best(opts.Top)
	for i := range r.Outcomes {
		r.Outcomes[i].Top = r.rankings[i].best(opts.Top)
	}
	return r.Result, nil
}

type run struct {
	*Result
	opts    Options
	clock   *clock.Virtual
	done    int
	overall ranking

	// One for each strategy.
	factories []func(int) limit.Limiter
	rankings  []ranking
	limiters  []limit.Limiter // of the current key
	refused   []int           // of the current key
}

func (r *run) replayKey(key int) error {
	for i := range r.Trace.Count(key) {
		at, cost := r.Trace.Request(key, i)
		r.clock.Set(at)
		if i == 0 {
			for s, factory := range r.factories {
				r.limiters[s], r.refused[s] = factory(key), 0
			}
		}
		if err := r.decide(at, cost); err != nil {
			return err
		}
		if r.done++; r.done%progressEvery == 0 && r.opts.Progress != nil {
			r.opts.Progress(r.done)
		}
	}
	return nil
}

func (r *run) decide(at time.Time, cost int) error {
	step := r.Timeline.index(at)
	r.Timeline.Requests[step]++
	r.Cost.add(cost)
	for s, limiter := range r.limiters {
		o := &r.Outcomes[s]
		d, err := limiter.Take(context.Background(), cost)
		switch {
		case err != nil:
			return fmt.Errorf("replay: %v at %v: %w", o.Strategy, at, err)
		case d.Allowed:
			o.Admitted++
			o.AdmittedCost.add(cost)
			continue
		case d.RetryAfter == limit.Never:
			o.Never++
		}
		o.Refused++
		o.RefusedCost.add(cost)
		o.RefusedOverTime[step]++
		r.refused[s]++
	}
	return nil
}

func (r *run) rankKey(key int) {
	k, total := Key{ID: key, Requests: r.Trace.Count(key), Refused: r.refused}, int64(0)
	for s, refused := range r.refused {
		if refused > 0 {
			r.Outcomes[s].RefusedKeys++
			r.rankings[s].offer(k, int64(refused), r.opts.Top)
			total += int64(refused)
		}
	}
	r.overall.offer(k, total, r.opts.Top)
}
