package policy

import "github.com/weir/weir/limit"

// Result names the verdict for a metric or a log: "allowed", "refused" by a
// budget, or "blocked".
func (v Verdict) Result() string { return result(&v.Decision) }

// Result is [Verdict.Result] for this rule alone. It is "allowed" if the request
// fits the rule, even though another refused it.
func (o Outcome) Result() string { return result(&o.Decision) }

func result(d *limit.Decision) string {
	switch {
	case d.Allowed:
		return "allowed"
	case d.Blocked:
		return "blocked"
	default:
		return "refused"
	}
}
