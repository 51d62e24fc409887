// Package keyed keeps one limiter for each key, such as a user or an address,
// in bounded memory.
//
//	perUser := keyed.New(func(user string) limit.Limiter {
//		return tokenbucket.New(limit.Per(100, time.Minute))
//	})
//	if !perUser.Allow("ada") {
//		// refuse
//	}
//
// A key is dropped once it is idle and at rest, when a new limiter would decide
// just as the old one, so eviction never changes a decision. The price is that
// a limit of 1,000 a day can hold its keys for a day.
//
// A Manager limits within one process. To share a limit between processes, use
// package backend; for several limits on one request, package policy.
package keyed
