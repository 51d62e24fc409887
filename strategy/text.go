package strategy

import (
	"database/sql/driver"
	"fmt"
	"strings"
	"unicode"
)

// names is indexed by Strategy.
var names = [...]string{"unset", "token_bucket", "leaky_bucket", "fixed_window", "sliding_window", "sliding_log"}

// maxName is the length in bytes of the longest text that Parse reads.
const maxName = 256

// Parse returns the strategy of the given name, in any letter case, and with
// "-", a space or nothing for "_". Only the word "unset" is the unset strategy:
// an empty or unknown name is an error that lists the names.
func Parse(name string) (Strategy, error) {
	if len(name) <= maxName {
		typed := strings.Join(strings.FieldsFunc(strings.ToLower(name), isSeparator), "_")
		for s, known := range names {
			if typed == known || typed == strings.ReplaceAll(known, "_", "") {
				return Strategy(s), nil
			}
		}
	}
	return 0, fmt.Errorf("strategy: parse %.64q: want one of %s", name, strings.Join(names[TokenBucket:], ", "))
}

// isSeparator includes the byte-order mark, which starts text read from some files.
func isSeparator(r rune) bool { return unicode.IsSpace(r) || r == '_' || r == '-' || r == '\ufeff' }

// String returns the name of s, such as "token_bucket", or "unset".
func (s Strategy) String() string {
	if s > SlidingLog {
		return fmt.Sprintf("Strategy(%d)", uint8(s))
	}
	return names[s]
}

func (s Strategy) checkRange() error {
	if s > SlidingLog {
		return fmt.Errorf("strategy: %d is not the number of a strategy", uint8(s))
	}
	return nil
}

// MarshalText implements [encoding.TextMarshaler] with the name of s.
func (s Strategy) MarshalText() ([]byte, error) {
	if err := s.checkRange(); err != nil {
		return nil, err
	}
	return []byte(s.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler] as [Strategy.Set] does.
func (s *Strategy) UnmarshalText(text []byte) error { return s.Set(string(text)) }

// Set implements [flag.Value] with [Parse]. An error leaves s as it was.
func (s *Strategy) Set(name string) error {
	parsed, err := Parse(name)
	if err == nil {
		*s = parsed
	}
	return err
}

// Value implements [driver.Valuer]: NULL if s is unset, and otherwise its name.
func (s Strategy) Value() (driver.Value, error) {
	if err := s.checkRange(); s == 0 || err != nil {
		return nil, err
	}
	return s.String(), nil
}

// Scan implements [database/sql.Scanner] for a text column, in which NULL is
// unset. An error leaves s as it was.
func (s *Strategy) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		*s = 0
		return nil
	case string:
		return s.Set(src)
	case []byte:
		return s.UnmarshalText(src)
	}
	return fmt.Errorf("strategy: scan %v: want a name or NULL, not %T", src, src)
}
