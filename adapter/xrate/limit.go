package xrate

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/limit"
)

// The ranges of limit.New, within which a fraction is sought.
const (
	maxCount   = min(1_000_000_000_000, math.MaxInt)
	maxSeconds = 366 * 24 * 60 * 60
)

// Limit returns the limit of rate.NewLimiter(r, burst). It always names the
// burst, so the unset strategy makes a token bucket of it.
//
// A float that stands for a plain fraction becomes that fraction exactly: 1.0/3
// is 1/3s, 100.0/60 is 100/min, and rate.Every(7*time.Second) is 1/7s. Any other
// becomes a close fraction that is no faster.
//
// [rate.Inf] is unlimited, whatever the burst. Otherwise a rate or a burst of 0 is
// 0/s, which admits nothing, though a rate.Limiter at rate 0 admits its burst once.
// NaN, a negative argument and one beyond the ranges of [limit.New] are errors.
func Limit(r rate.Limit, burst int) (limit.Limit, error) {
	l, err := convert(r, burst)
	if err != nil {
		return limit.Limit{}, fmt.Errorf("xrate: rate %v with burst %d: %w", r, burst, err)
	}
	return l, nil
}

func convert(r rate.Limit, burst int) (limit.Limit, error) {
	switch {
	case r >= rate.Inf:
		return limit.Unlimited(), nil
	case math.IsNaN(float64(r)):
		return limit.Limit{}, errors.New("the rate is not a number")
	case r < 0:
		return limit.Limit{}, errors.New("the rate is negative")
	case burst < 0:
		return limit.Limit{}, errors.New("the burst is negative")
	case r == 0 || burst == 0:
		return limit.Per(0, time.Second), nil
	case r > maxCount:
		return limit.Limit{}, fmt.Errorf("the rate is above %d a second; for no limit use rate.Inf", maxCount)
	case r*maxSeconds < 1-slack:
		return limit.Limit{}, errors.New("the rate is below one in 366 days")
	}
	count, period := fraction(float64(r))
	return limit.New(count, period, burst)
}

// slack is the relative error that a few operations on floats leave behind.
const slack = 0x1p-51

// standsFor reports whether perSecond is count per period, but for rounding.
func standsFor(perSecond, count float64, period time.Duration) bool {
	return math.Abs(count/period.Seconds()-perSecond) <= perSecond*slack
}

// fraction returns a rate as a count per period, in the form that a person is
// most likely to have meant.
func fraction(perSecond float64) (int, time.Duration) {
	spacing := time.Duration(math.Round(float64(time.Second) / perSecond))
	for _, period := range []time.Duration{
		time.Second, spacing.Round(time.Second), time.Minute, time.Hour, 24 * time.Hour, spacing,
	} {
		if count := math.Round(perSecond * period.Seconds()); count <= maxCount && standsFor(perSecond, count, period) {
			return int(count), period
		}
	}
	if count, period, ok := convergent(perSecond); ok {
		return count, period
	}
	if perSecond < 1 {
		return 1, time.Duration(math.Ceil(float64(time.Second) / perSecond))
	}
	seconds := math.Floor(min(maxSeconds, maxCount/perSecond))
	return int(perSecond * seconds), time.Duration(seconds) * time.Second
}

// convergent returns the simplest fraction in range that a rate stands for, if
// any. It is one of the convergents of the rate's continued fraction.
func convergent(perSecond float64) (count int, period time.Duration, ok bool) {
	rest := new(big.Rat).SetFloat64(perSecond)
	// Values in range are whole numbers below 2^53, so these floats are exact.
	n, seconds, nBefore, secondsBefore := 1.0, 0.0, 0.0, 1.0
	for {
		whole := new(big.Int).Quo(rest.Num(), rest.Denom())
		term, _ := whole.Float64()
		n, nBefore = term*n+nBefore, n
		seconds, secondsBefore = term*seconds+secondsBefore, seconds
		if n > maxCount || seconds > maxSeconds {
			return 0, 0, false
		}
		if period = time.Duration(seconds) * time.Second; standsFor(perSecond, n, period) {
			return int(n), period, true
		}
		// The remainder is not 0, or the fraction would have been the rate itself.
		rest.Inv(rest.Sub(rest, new(big.Rat).SetInt(whole)))
	}
}
