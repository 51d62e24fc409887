package policy

import (
	"errors"
	"strings"
)

// These are the forms that gopkg.in/yaml.v2 and v3, their successors at
// go.yaml.in, and github.com/goccy/go-yaml all call, and that need none imported.

// UnmarshalYAML does for the usual YAML libraries what [Quota.UnmarshalJSON] does for JSON.
func (q *Quota) UnmarshalYAML(unmarshal func(any) error) error {
	return decodeInto(q, func() (tree any, err error) {
		err = unmarshal(&tree)
		return tree, err
	}, decodeQuota)
}

// UnmarshalYAML does for the usual YAML libraries what [Plans.UnmarshalJSON] does
// for JSON. Refusing a repeated key is the library's part: yaml.v2 does so only
// in UnmarshalStrict.
func (p *Plans) UnmarshalYAML(unmarshal func(any) error) error {
	return decodeInto(p, func() (any, error) { return readYAMLPlans(unmarshal) }, decodePlans)
}

// MarshalYAML does for the usual YAML libraries what [Quota.MarshalJSON] does for JSON.
func (q Quota) MarshalYAML() (any, error) {
	tree, err := q.encode()
	return tree, prefixed(err)
}

// MarshalYAML does for the usual YAML libraries what [Plans.MarshalJSON] does for JSON.
func (p Plans) MarshalYAML() (any, error) {
	tree, err := p.encode()
	return tree, prefixed(err)
}

// readYAMLPlans asks for names as strings, so that yaml.v2 does not make "false"
// of a plan named no. Input of another shape is read as it is, for decodePlans to
// say where it goes wrong.
func readYAMLPlans(unmarshal func(any) error) (any, error) {
	var plans map[string]map[string]any
	if unmarshal(&plans) != nil {
		var tree any
		err := unmarshal(&tree)
		return tree, err
	}
	tree := make(map[string]any, len(plans))
	for name, plan := range plans {
		// goccy/go-yaml takes a file's byte-order mark for the start of a bare name.
		name, marked := strings.CutPrefix(name, byteOrderMark)
		switch _, twice := tree[name]; {
		case marked && strings.ContainsAny(name, `"'{`):
			return nil, inPlan(name, errors.New("the YAML library misread a byte-order mark: save the file without one"))
		case twice:
			tree[name] = repeated{}
		case plan == nil:
			tree[name] = nil
		default:
			tree[name] = plan
		}
	}
	return tree, nil
}
