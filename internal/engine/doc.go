// Package engine is the arithmetic of the five algorithms, written once for the
// in-process limiters, backend.Memory and backend/txn. The Lua script is its only copy.
//
// Nothing here locks, reads a clock or does I/O. A [Rule] is a limit made ready
// for one algorithm. A [Budget] is what has been used under it, and its methods
// are the steps from (state, rule, now, cost) to (state, decision). Time is a
// count of ticks since the Unix epoch; the Rule says how long a tick is.
package engine
