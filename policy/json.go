package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// UnmarshalJSON implements [json.Unmarshaler]. It replaces q, and an error leaves q as it was.
func (q *Quota) UnmarshalJSON(data []byte) error {
	return decodeInto(q, func() (any, error) { return readJSON(data) }, decodeQuota)
}

// UnmarshalJSON implements [json.Unmarshaler]. It replaces p, and an error, which
// names the plan, the rule and the cause, leaves p as it was.
//
// Call it directly on a whole file: unlike [json.Unmarshal] it skips a
// byte-order mark, and gives the line of a syntax error.
func (p *Plans) UnmarshalJSON(data []byte) error {
	return decodeInto(p, func() (any, error) { return readJSON(data) }, decodePlans)
}

// MarshalJSON implements [json.Marshaler]. A quota that would not decode is an error.
func (q Quota) MarshalJSON() ([]byte, error) { return writeJSON(q.encode()) }

// MarshalJSON implements [json.Marshaler]. A quota that would not decode is an error.
func (p Plans) MarshalJSON() ([]byte, error) { return writeJSON(p.encode()) }

func writeJSON(tree any, err error) ([]byte, error) {
	if err != nil {
		return nil, prefixed(err)
	}
	return json.Marshal(tree)
}

const byteOrderMark = "\ufeff"

func readJSON(data []byte) (any, error) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	// This also refuses trailing text, and bounds the depth of readValue.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		before := data[:max(syntax.Offset-1, 0)]
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(before, []byte("\n")), syntax)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return readValue(dec)
}

// readValue goes by tokens, since Decode would let the last of a repeated key win.
func readValue(dec *json.Decoder) (any, error) {
	token, err := dec.Token()
	if token != json.Delim('{') && token != json.Delim('[') {
		return token, err
	}
	object := map[string]any{}
	for dec.More() {
		var key json.Token
		if token == json.Delim('{') {
			if key, err = dec.Token(); err != nil {
				return nil, err
			}
		}
		value, err := readValue(dec)
		if err != nil {
			return nil, err
		}
		name, _ := key.(string)
		if _, twice := object[name]; twice {
			value = repeated{}
		}
		object[name] = value
	}
	if _, err = dec.Token(); token == json.Delim('[') {
		return []any{}, err // no list is wanted anywhere, so its items are dropped
	}
	return object, err
}
