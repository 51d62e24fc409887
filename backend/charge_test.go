package backend_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/strategy"
)

func TestValidateNamesTheCause(t *testing.T) {
	long, admitted := strings.Repeat("k", backend.MaxKeyLen+1), limit.Decision{Allowed: true}
	for cause, err := range map[string]error{
		"101 charges":           backend.Validate(make([]backend.Charge, backend.MaxBatch+1)...),
		"65537 bytes":           backend.Validate(backend.Charge{Key: long}),
		"group of 65537":        backend.Validate(backend.Charge{Group: long}),
		"negative: -5":          backend.Validate(backend.Charge{Cost: -5}),
		"BlockFor":              backend.Validate(backend.Charge{BlockFor: -1}),
		"burst":                 backend.Validate(backend.Charge{Strategy: strategy.SlidingLog, Limit: limit.MustParse("5/s burst 2")}),
		"0 and 2 name the same": backend.Validate(backend.Charge{Key: "a"}, backend.Charge{Key: "b"}, backend.Charge{Key: "a", Group: "a", Strategy: strategy.FixedWindow}),
		"negative: -1":          backend.ValidateSettle(backend.Charge{}, admitted, -1),
		"a refusal":             backend.ValidateSettle(backend.Charge{}, limit.Decision{}, 0),
		"a peek":                backend.ValidateSettle(backend.Charge{Peek: true}, admitted, 0),
		"negative: -2":          backend.ValidateSettle(backend.Charge{Cost: -2}, admitted, 0),
	} {
		if !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), cause) || len(err.Error()) > 300 ||
			errors.Is(err, limit.ErrInvalidCost) != strings.HasPrefix(cause, "negative") {
			t.Errorf("want an error of %q, got %v", cause, err)
		}
	}
}

func TestValidatePassesWhatIsAtTheLimits(t *testing.T) {
	charges := make([]backend.Charge, backend.MaxBatch)
	for i := range charges {
		charges[i] = backend.Charge{Key: strings.Repeat("k", backend.MaxKeyLen-i/10), Group: strings.Repeat("g", i%2), Strategy: strategy.Strategy(1 + i%5)}
	}
	if err := backend.Validate(charges...); err != nil {
		t.Error(err)
	}
}
