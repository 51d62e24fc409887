// Package guard limits failed logins, and leaves good ones free.
// It is an example, to copy and not to import.
package guard

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/strategy"
)

// Why a login fails.
var (
	ErrWrong   = errors.New("wrong user or password")
	ErrTooMany = errors.New("too many failures")
)

// An Attempt is one login.
type Attempt struct {
	User, Password string
	From           netip.Addr
}

// An IPv6 client owns a /64 at least.
func (a Attempt) address() string {
	from := a.From.Unmap()
	network, _ := from.Prefix(min(from.BitLen(), 64))
	return network.String()
}

// No address has a space, so no two pairs share a key.
func (a Attempt) pair() string { return a.address() + " " + a.User }

var rules = []policy.Rule[Attempt]{
	{Name: "user", Key: Attempt.pair, Quota: policy.Quota{
		Limit: limit.MustParse("5/15min"), Strategy: strategy.SlidingLog, BlockFor: 15 * time.Minute,
	}},
	{Name: "address", Key: Attempt.address, Quota: policy.Quota{
		Limit: limit.MustParse("100/day"), Strategy: strategy.SlidingLog,
	}},
}

// A Guard stands before a check of passwords.
type Guard struct {
	policy *policy.Policy[Attempt]
	check  func(user, password string) bool
}

// New returns a guard that counts in store, or in memory if that is nil.
func New(store backend.Backend, check func(user, password string) bool) (*Guard, error) {
	p, err := policy.New(policy.Config[Attempt]{Name: "login", Backend: store, Rules: rules})
	if err != nil {
		return nil, err
	}
	return &Guard{p, check}, nil
}

// Login counts the attempt as a failure before it checks the password, or
// parallel guesses would all be checked before any was counted.
func (g *Guard) Login(ctx context.Context, a Attempt) error {
	v, err := g.policy.Take(ctx, a)
	switch {
	case err != nil:
		return err
	case !v.Allowed:
		return ErrTooMany
	case !g.check(a.User, a.Password):
		return ErrWrong
	}
	// The address keeps its earlier failures, or one good account would clear them.
	if err := errors.Join(v.Cancel(ctx), g.policy.Reset(ctx, a, "user")); err != nil {
		slog.WarnContext(ctx, "a good login still counts as a failure", "error", err)
	}
	return nil
}
