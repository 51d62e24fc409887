// Package clock is the source of time for weir: the system's, or a virtual one
// that moves only when told to.
//
// Everything in weir uses [System] unless given another clock. Pass a [Virtual]
// to test a limit of an hour in microseconds, or to replay recorded traffic at
// its own times. Inside a [testing/synctest] bubble System is virtual already,
// and is the simpler choice unless time has to jump or run backwards.
//
//	c := clock.NewVirtual(time.Now())
//	b := tokenbucket.New(limit.Per(1, time.Hour), limit.WithClock(c))
//	b.Allow() // true
//	c.Advance(time.Hour)
//	b.Allow() // true again
package clock

import "time"

// A Clock tells the time and runs functions later. It is safe for concurrent use.
type Clock interface {
	// Now returns the current time.
	Now() time.Time
	// AfterFunc arranges for f to be called once d has passed. It never calls f
	// itself, even if d is not positive, so the caller may hold a lock that f takes.
	AfterFunc(d time.Duration, f func()) Timer
}

// A Timer is a call that a [Clock] has been asked to make.
type Timer interface {
	// Stop prevents the call and reports true, unless the call has already
	// started or been stopped. It does not wait for the call to return.
	Stop() bool
}

// System returns the clock of package time. Every call returns an equal value,
// so c == System() tells whether c is the system's clock.
func System() Clock { return system{} }

type system struct{}

func (system) Now() time.Time { return time.Now() }

func (system) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }
