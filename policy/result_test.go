package policy_test

import (
	"testing"

	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
)

func TestResultTellsABlockFromARefusal(t *testing.T) {
	for want, d := range map[string]limit.Decision{"allowed": {Allowed: true}, "refused": {}, "blocked": {Blocked: true}} {
		if v, o := (policy.Verdict{Decision: d}).Result(), (policy.Outcome{Decision: d}).Result(); v != want || o != want {
			t.Errorf("%+v is %q as a verdict and %q as an outcome, want %q", d, v, o, want)
		}
	}
}
