package lua

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/limit"
)

// refundTimeout bounds the refunds of a batch, which outlive its caller's context.
const refundTimeout = 2 * time.Second

// A part is the charges of a batch that are of one group.
type part struct {
	call
	places []int // of the steps, in the batch
}

// split returns the parts of a batch in order of first appearance, or nil if
// the store can take it whole.
func (b *Backend) split(steps []step) []*part {
	if !b.sharded {
		return nil
	}
	var parts []*part
	for place, s := range steps {
		lane := b.lane(s.key)
		i := slices.IndexFunc(parts, func(p *part) bool { return b.lane(p.steps[0].key) == lane })
		if i < 0 {
			i, parts = len(parts), append(parts, &part{call: call{batch: true}})
		}
		parts[i].steps, parts[i].places = append(parts[i].steps, s), append(parts[i].places, place)
	}
	return parts
}

// takeInTurn decides a batch part by part. Those after a veto are asked too,
// without spending, since each charge is owed its answer and its BlockFor.
func (b *Backend) takeInTurn(ctx context.Context, parts []*part, size int) ([]limit.Decision, error) {
	decisions := make([]limit.Decision, size)
	var (
		spent  []*part
		vetoed bool
		err    error
	)
	for _, p := range parts {
		p.vetoed = vetoed
		if err = b.do(ctx, &p.call); err != nil {
			break
		}
		for i, place := range p.places {
			decisions[place] = p.decision(i)
			vetoed = vetoed || !decisions[place].Allowed && !p.steps[i].DryRun
		}
		if !vetoed {
			spent = append(spent, p)
		}
	}

	if (vetoed || err != nil) && len(spent) > 0 {
		done := make(chan struct{})
		go func() {
			defer close(done)
			b.refundAll(context.WithoutCancel(ctx), spent, decisions)
		}()
		select {
		case <-done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if err != nil {
		return nil, err
	}
	return decisions, nil
}

// refundAll refunds the parts side by side, so that a silent shard holds up no other.
func (b *Backend) refundAll(ctx context.Context, parts []*part, decisions []limit.Decision) {
	ctx, cancel := context.WithTimeout(ctx, refundTimeout)
	defer cancel()
	var wg sync.WaitGroup
	for _, p := range parts {
		wg.Go(func() { b.refund(ctx, p, decisions) })
	}
	wg.Wait()
}

// refund gives back what p spent, and in the same round trip peeks for the
// decisions that hold afterwards. If that fails, the batch is refused all the
// same, and the first decisions stand: they count what may still be spent.
func (b *Backend) refund(ctx context.Context, p *part, decisions []limit.Decision) {
	var c call
	var places []int
	for i, s := range p.steps {
		d := decisions[p.places[i]]
		if settlement, needed := s.settlement(d, 0); needed && d.Allowed && !s.Peek {
			s.Peek = true
			c.steps, places = append(c.steps, settlement, s), append(places, p.places[i])
		}
	}
	// Not do, which would repeat the refunds if a peek's calendar were stale.
	if len(places) == 0 || b.send(ctx, &c) != nil {
		return
	}
	for i, place := range places {
		if peek := 2*i + 1; c.steps[peek].answer.status <= statusBlocked {
			decisions[place] = c.decision(peek)
		}
	}
}
