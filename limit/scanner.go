package limit

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode"
)

// scanner splits the text of a limit into words, numbers and signs.
type scanner struct {
	rest string // never starts or ends with a space
}

func newScanner(text string) *scanner { return &scanner{strings.TrimFunc(text, isSpace)} }

// isSpace includes the byte-order mark, which starts text read from some files.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// take consumes n bytes, and the space after them.
func (s *scanner) take(n int) string {
	token := s.rest[:n]
	s.rest = strings.TrimLeftFunc(s.rest[n:], isSpace)
	return token
}

func (s *scanner) takeWhile(f func(rune) bool) string {
	return s.take(len(s.rest) - len(strings.TrimLeftFunc(s.rest, f)))
}

func (s *scanner) word() string { return s.takeWhile(unicode.IsLetter) }

// accept consumes the next word if, in lower case, it is one of words.
func (s *scanner) accept(words ...string) bool {
	ahead := *s
	if !slices.Contains(words, strings.ToLower(ahead.word())) {
		return false
	}
	*s = ahead
	return true
}

func (s *scanner) acceptSign(sign string) bool {
	if !strings.HasPrefix(s.rest, sign) {
		return false
	}
	s.take(len(sign))
	return true
}

// want returns the error for finding something other than what.
func (s *scanner) want(what string) error {
	if s.rest == "" {
		return fmt.Errorf("want %s at the end", what)
	}
	return fmt.Errorf("want %s, not %q", what, s.rest)
}

// atNumber includes negative numbers, so that their error says what is wrong.
func (s *scanner) atNumber() bool {
	digits := strings.TrimPrefix(strings.TrimPrefix(s.rest, "-"), ".")
	return digits != "" && isDigit(rune(digits[0]))
}

// number reads a decimal exactly. Its errors call it what.
func (s *scanner) number(what string) (*big.Rat, error) {
	if !s.atNumber() {
		return nil, s.want("a number for the " + what)
	}
	if s.acceptSign("-") {
		return nil, fmt.Errorf("the %s is negative", what)
	}
	text := s.takeWhile(func(r rune) bool { return isDigit(r) || strings.ContainsRune(".,_", r) })
	whole, fraction, hasPoint := strings.Cut(text, ".")
	groups := strings.Split(strings.ReplaceAll(whole, "_", ","), ",")
	switch {
	case len(groups) > 1 && !isThousands(groups):
		return nil, fmt.Errorf("the %s %q has a separator that does not mark thousands; a fraction takes a point", what, text)
	case hasPoint && (fraction == "" || strings.ContainsAny(fraction, ".,_")):
		return nil, fmt.Errorf("the %s %q is not a number", what, text)
	case len(groups) == 1 && isThousands([]string{whole, fraction}) && strings.HasSuffix(fraction, "0"):
		// Much of the world writes a thousand as 1.000, and a fraction has no need of the last zero.
		return nil, fmt.Errorf("the %s %q is ambiguous: drop the point for thousands, or the last zero for a fraction", what, text)
	}
	n, _ := new(big.Rat).SetString(strings.Join(groups, "") + "." + fraction + "0")
	return n, nil
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// isThousands reports whether groups of digits are spaced as in 12,345,678.
func isThousands(groups []string) bool {
	first := groups[0]
	return first != "" && len(first) <= 3 && first[0] != '0' &&
		!slices.ContainsFunc(groups[1:], func(g string) bool { return len(g) != 3 })
}
