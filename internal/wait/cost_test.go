package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/clock"
)

type perSecond struct{ count, burst int }

func (p perSecond) Count() int { return p.count }

func (p perSecond) Burst() int { return p.burst }

func (perSecond) Period() time.Duration { return time.Second }

func TestAWaitBehindTooLongALineFailsAtOnce(t *testing.T) {
	for limit, fails := range map[perSecond]bool{{1, 0}: true, {1, 2}: true, {1, 3}: false, {2, 0}: false, {}: false} {
		synctest.Test(t, func(t *testing.T) {
			var l Line
			waitFor := func(ctx context.Context, cost int, retryAfter time.Duration) error {
				return WaitN(ctx, &l, clock.System(), 100, cost, func(bool) (bool, time.Duration, perSecond, error) {
					return false, retryAfter, limit, nil
				})
			}
			ahead, leave := context.WithCancel(t.Context())
			for range 10 {
				go func() { _ = waitFor(ahead, 1, time.Second) }()
			}
			time.Sleep(2 * time.Second)
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			if err := waitFor(ctx, 1000, Never); !errors.Is(err, ErrNever) {
				t.Errorf("a cost that never fits got %v", err)
			}
			if err := waitFor(ctx, 0, time.Second); !errors.Is(err, context.DeadlineExceeded) || (ctx.Err() == nil) != fails {
				t.Errorf("under %v: WaitN = %v, with the context at %v", limit, err, ctx.Err())
			}
			leave()
			if synctest.Wait(); l.cost.Load() != 0 {
				t.Errorf("an empty line holds a cost of %d", l.cost.Load())
			}
		})
	}
}
