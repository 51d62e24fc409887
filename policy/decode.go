package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/weir/weir/limit"
)

// JSON and YAML are both read into a tree of strings, booleans and objects, and
// this file gives the tree its meaning, so that the formats cannot disagree.

// repeated stands in a tree for the values of a key that an object has twice.
type repeated struct{}

// members calls f for each member of an object, in order of name. An error is
// put down to the member by in.
func members(tree any, want string, in func(string, error) error, f func(name string, value any) error) error {
	var object map[string]any
	switch tree := tree.(type) {
	case map[string]any:
		object = tree
	case map[any]any:
		object = make(map[string]any, len(tree))
		for name, value := range tree {
			object[fmt.Sprint(name)] = value
		}
	default:
		return mismatch(want, tree)
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if _, twice := object[name].(repeated); twice {
			return in(name, errors.New("it is given twice"))
		}
		if err := f(name, object[name]); err != nil {
			return in(name, err)
		}
	}
	return nil
}

func mismatch(want string, got any) error {
	var text string
	switch got := got.(type) {
	case nil:
		text = "null"
	case string:
		text = fmt.Sprintf("%.64q", got)
	case []any:
		text = "a list"
	case map[string]any, map[any]any:
		text = "an object"
	default:
		text = fmt.Sprintf("%.64s", fmt.Sprint(got))
	}
	return fmt.Errorf("want %s, not %s", want, text)
}

func decodePlans(tree any) (Plans, error) {
	plans := Plans{}
	return plans, members(tree, "an object of plans", inPlan, func(plan string, tree any) error {
		plans[plan] = map[string]Quota{}
		return members(tree, "an object of rules, or {} for none", inRule, func(rule string, tree any) (err error) {
			plans[plan][rule], err = decodeQuota(tree)
			return err
		})
	})
}

func decodeQuota(tree any) (Quota, error) {
	var q Quota
	var err error
	if text, ok := tree.(string); ok {
		err = q.Limit.Set(text)
	} else {
		err = members(tree, `a limit such as "10/s", or an object with one`, inField, q.setField)
	}
	if err != nil {
		return q, err
	}
	return q, q.checkWhole()
}

func inField(name string, err error) error { return fmt.Errorf("field %.64q: %w", name, err) }

func (q *Quota) setField(name string, value any) error {
	fromText := func(want string, set func(string) error) error {
		if text, ok := value.(string); ok {
			return set(text)
		}
		return mismatch(want, value)
	}
	switch name {
	case "limit":
		return fromText(`a limit such as "10/s"`, q.Limit.Set)
	case "strategy":
		return fromText(`a name such as "sliding_log"`, q.Strategy.Set)
	case "block_for":
		return fromText(wantDuration, q.setBlockFor)
	case "dry_run":
		var ok bool
		if q.DryRun, ok = value.(bool); !ok {
			return mismatch("true or false", value)
		}
		return nil
	default:
		return errors.New("unknown field: want limit, strategy, dry_run or block_for")
	}
}

const wantDuration = `a duration such as "15m"`

// setBlockFor reads what package time does, and also a period as it is written
// in the limit beside it, such as "15 min" or "1d".
func (q *Quota) setBlockFor(text string) error {
	text = strings.TrimSpace(text)
	if d, err := time.ParseDuration(text); err == nil {
		q.BlockFor = d
		return nil
	}
	l, err := limit.Parse("1/" + text)
	if err != nil || strings.IndexFunc(text, unicode.IsDigit) != 0 || l.Burst() > 0 || l.Location() != time.UTC {
		return mismatch(wantDuration, text)
	}
	q.BlockFor = l.Period()
	return nil
}

// encode returns q in the shorter of its two forms that holds it.
func (q Quota) encode() (any, error) {
	if err := q.checkWhole(); err != nil {
		return nil, err
	}
	if q == (Quota{Limit: q.Limit}) {
		return q.Limit.String(), nil
	}
	object := struct {
		Limit    string `json:"limit" yaml:"limit"`
		Strategy string `json:"strategy,omitempty" yaml:"strategy,omitempty"`
		DryRun   bool   `json:"dry_run,omitempty" yaml:"dry_run,omitempty"`
		BlockFor string `json:"block_for,omitempty" yaml:"block_for,omitempty"`
	}{Limit: q.Limit.String(), DryRun: q.DryRun}
	if q.Strategy != 0 {
		object.Strategy = q.Strategy.String()
	}
	if q.BlockFor != 0 {
		object.BlockFor = q.BlockFor.String()
	}
	return object, nil
}

// encode returns p with no nil map, which would be written as a null.
func (p Plans) encode() (any, error) {
	tree := map[string]map[string]any{}
	for _, plan := range slices.Sorted(maps.Keys(p)) {
		tree[plan] = map[string]any{}
		for _, rule := range slices.Sorted(maps.Keys(p[plan])) {
			var err error
			if tree[plan][rule], err = p[plan][rule].encode(); err != nil {
				return nil, inPlan(plan, inRule(rule, err))
			}
		}
	}
	return tree, nil
}

// decodeInto sets *dst to what a tree means, or leaves it as it was.
func decodeInto[T any](dst *T, read func() (any, error), decode func(any) (T, error)) error {
	tree, err := read()
	if err != nil {
		return prefixed(err)
	}
	v, err := decode(tree)
	if err == nil {
		*dst = v
	}
	return prefixed(err)
}

func prefixed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("policy: %w", err)
}
