// Package weir is the map of a rate-limiting library, and has no code of its own.
// One limit means the same thing in one goroutine, across a million keys and
// across a fleet.
//
// The vocabulary:
//
//   - [github.com/weir/weir/limit]: Limit, Decision and Limiter.
//   - [github.com/weir/weir/clock]: system and virtual time.
//
// In one process:
//
//   - [github.com/weir/weir/tokenbucket]: an even rate, with bursts.
//   - [github.com/weir/weir/leakybucket]: evenly spaced calls.
//   - [github.com/weir/weir/window]: a total for each period.
//   - [github.com/weir/weir/strategy]: any of those, chosen by name.
//   - [github.com/weir/weir/keyed]: a limiter for each key, in bounded memory.
//
// Across processes:
//
//   - [github.com/weir/weir/backend]: a shared limit that survives an outage.
//     Its stores are the modules backend/valkey, backend/redis, backend/postgres
//     and backend/dynamodb.
//   - [github.com/weir/weir/backend/lua] and
//     [github.com/weir/weir/backend/txn]: a backend on any other store
//     with scripts, or with transactions.
//   - [github.com/weir/weir/breaker]: the circuit breaker, useful alone.
//
// In either:
//
//   - [github.com/weir/weir/policy]: several rules as one decision, with plans as data.
//   - [github.com/weir/weir/adapter/httplimit]: middleware, and a polite transport.
//     For gRPC and metrics there are the modules adapter/grpclimit,
//     adapter/otellimit and adapter/promlimit.
//   - [github.com/weir/weir/adapter/xrate]: a Limiter of an existing *rate.Limiter.
//
// For your own implementations, [github.com/weir/weir/limit/limittest] and
// [github.com/weir/weir/backend/backendtest] check the promises. The command
// [github.com/weir/weir/cmd/weir] tries a limit on a traffic log.
package weir
