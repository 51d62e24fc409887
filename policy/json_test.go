package policy_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/strategy"
)

const plansJSON = `{"free":{"login":{"limit":"5/15min","strategy":"sliding_log","dry_run":true,"block_for":"15m0s"},"rate":"10/s"},"pro":{}}`

var plansValue = policy.Plans{
	"free": {
		"rate":  quota("10/s"),
		"login": {Limit: limit.Per(5, 15*time.Minute), Strategy: strategy.SlidingLog, DryRun: true, BlockFor: 15 * time.Minute},
	},
	"pro": {},
}

// badQuotas maps JSON to the cause that its error names.
var badQuotas = map[string]string{
	`null`:                                 `want a limit such as "10/s", or an object with one, not null`,
	`10`:                                   `not 10`,
	`["1/s", {"a": []}]`:                   `not a list`,
	`""`:                                   `limit: parse ""`,
	`"5/s; 200/huor"`:                      `limit: parse "5/s; 200/huor"`,
	`"unset"`:                              `the limit is missing`,
	`{}`:                                   `the limit is missing`,
	`{"dry_run": true}`:                    `the limit is missing`,
	`{"limit": null}`:                      `field "limit": want a limit such as "10/s", not null`,
	`{"limit": {}}`:                        `not an object`,
	`{"Limit": "1/s"}`:                     `field "Limit": unknown field`,
	`{"limit": "1/s", "dryrun": true}`:     `field "dryrun": unknown field`,
	`{"limit": "1/s", "limit": "2/s"}`:     `field "limit": it is given twice`,
	`{"limit": "1/s", "dry_run": "false"}`: `field "dry_run": want true or false, not "false"`,
	`{"limit": "1/s", "strategy": ""}`:     `field "strategy": strategy: parse ""`,
	`{"limit": "1/s", "block_for": 900}`:   `field "block_for": want a duration such as "15m", not 900`,
	`{"limit": "1/s", "block_for": "900"}`: `not "900"`,
	`{"limit": "1/s", "block_for": "day"}`: `not "day"`,
	`{"limit": "1/s", "block_for": "-1m"}`: `a block for -1m0s is negative`,

	`{"limit": "1/s", "block_for": "1s burst 2"}`:         `not "1s burst 2"`,
	`{"limit": "1/s burst 2", "strategy": "sliding_log"}`: `has a burst`,
}

func TestPlansGoThroughJSONAndBack(t *testing.T) {
	got := policy.Plans{"stale": nil}
	must(t, json.Unmarshal([]byte(plansJSON), &got))
	equal(t, "plans", plansValue, got)
	for want, value := range map[string]any{plansJSON: plansValue, `{}`: policy.Plans(nil), `{"a":{}}`: policy.Plans{"a": nil}, `"1/s"`: quota("1/s")} {
		text, err := json.Marshal(value)
		must(t, err)
		equal(t, "JSON", want, string(text))
	}
}

func TestAQuotaThatWouldNotDecodeIsNotEncoded(t *testing.T) {
	_, err := json.Marshal(policy.Plans{"free": {"rate": {}}})
	says(t, err, `plan "free": rule "rate": the limit is missing`)
}

func TestABlockIsReadAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "1h30m": 90 * time.Minute, " 15m ": 15 * time.Minute, "15min": 15 * time.Minute, "15 Minutes": 15 * time.Minute, "2d": 48 * time.Hour,
	} {
		var q policy.Quota
		must(t, json.Unmarshal([]byte(`{"limit": "1/s", "block_for": "`+text+`"}`), &q))
		equal(t, text, want, q.BlockFor)
	}
}

func TestABadQuotaIsAnErrorThatNamesThePlanTheRuleAndTheCause(t *testing.T) {
	for text, cause := range badQuotas {
		q := quota("7/s")
		says(t, json.Unmarshal([]byte(text), &q), cause)
		equal(t, "quota after an error", quota("7/s"), q)

		plans := plansValue
		err := json.Unmarshal([]byte(`{"free": {"rate": `+text+`}}`), &plans)
		says(t, err, `policy: plan "free": rule "rate": `)
		says(t, err, cause)
		equal(t, "plans after an error", plansValue, plans)
	}
}

func TestAMisshapenFileIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		``:                                   `line 1: unexpected end`,
		`null`:                               `want an object of plans, not null`,
		`{"free": null}`:                     `plan "free": want an object of rules, or {} for none, not null`,
		`{"free": "1/s"}`:                    `plan "free": want an object of rules`,
		`{"free": {}, "fr\u0065e": {}}`:      `plan "free": it is given twice`,
		`{"free": {"a": "1/s", "a": "1/s"}}`: `plan "free": rule "a": it is given twice`,
		"{\r\n\"free\": {},\r\n}":            `line 3: invalid character '}'`,
		`{} {}`:                              `after top-level value`,
		strings.Repeat(`[`, 1<<20):           `exceeded max depth`,
	} {
		says(t, new(policy.Plans).UnmarshalJSON([]byte(text)), want)
	}
}

func TestAByteOrderMarkIsSkipped(t *testing.T) {
	var got policy.Plans
	must(t, got.UnmarshalJSON([]byte("\ufeff"+plansJSON+"\r\n")))
	equal(t, "plans", plansValue, got)
}

func FuzzPlansJSON(f *testing.F) {
	f.Add(plansJSON)
	f.Add("\ufeff" + `{"a": {"b": {"limit": "1k/day in Asia/Tokyo", "block_for": "2 days"}}}`)
	for text := range badQuotas {
		f.Add(`{"free": {"rate": ` + text + `}}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var plans, again policy.Plans
		if err := plans.UnmarshalJSON([]byte(text)); err != nil {
			says(t, err, "policy: ")
			equal(t, "plans after an error", nil, plans)
			return
		}
		encoded, err := json.Marshal(plans)
		must(t, err)
		must(t, json.Unmarshal(encoded, &again))
		equal(t, "plans", plans, again)
	})
}
