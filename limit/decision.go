package limit

import (
	"math"
	"time"
)

// Never is the RetryAfter of a cost that no amount of waiting would admit.
const Never time.Duration = math.MaxInt64

// A Decision is the answer to one request for budget. A refusal is a Decision,
// not an error, and spends nothing.
type Decision struct {
	// Allowed reports whether the cost was admitted.
	Allowed bool
	// Blocked reports that the refusal is due to a block, not to the budget.
	Blocked bool
	// Degraded reports that a fallback answered, not the shared store.
	Degraded bool
	// Remaining is the largest cost that would be admitted right after this call.
	Remaining int
	// Used is the budget in use, rounded up. It exceeds the capacity after a
	// lowered limit or a debt, and while others wait.
	Used int
	// RetryAfter is, for a refusal, the time until the same cost is first
	// admitted, or Never. Otherwise it is 0.
	RetryAfter time.Duration
	// ResetAfter is the time until the limiter is at rest: nothing used, and no block.
	ResetAfter time.Duration
	// At is when the decision was made, on the clock that made it.
	At time.Time
	// Limit is the limit that was applied.
	Limit Limit
}
