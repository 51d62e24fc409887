// Package wait is what all waiting in weir shares: the reasons for which a wait
// fails at once, and a Line for those who can only ask a limit again.
package wait

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

// Package limit exports these.
var (
	ErrNever     = errors.New("limit: the cost can never fit the limit")
	ErrQueueFull = errors.New("limit: too many are waiting")
)

// Never is limit.Never.
const Never time.Duration = math.MaxInt64

// Check returns nil if a wait of d can end within ctx, and otherwise the reason
// why not. A deadline is real time, whichever clock measures d.
func Check(ctx context.Context, d time.Duration) error {
	if d == Never {
		return ErrNever
	}
	if deadline, ok := ctx.Deadline(); ok && d > 0 && d > time.Until(deadline) {
		return fmt.Errorf("limit: a wait of %v would outlast the deadline: %w", d, context.DeadlineExceeded)
	}
	return nil
}
