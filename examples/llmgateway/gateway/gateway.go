// Package gateway limits each tenant's calls to a language model, in requests
// and in tokens.
// It is an example, to copy and not to import.
package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/strategy"
)

// A Request is a tenant's prompt.
type Request struct {
	Tenant, Prompt string
	MaxTokens      int // of the reply
}

func (r Request) tenant() string { return r.Tenant }

func (r Request) estimate() int { return len(r.Prompt)/4 + r.MaxTokens }

// A Reply is the model's answer, with the true count of tokens in and out.
type Reply struct {
	Text   string
	Tokens int
}

// A Model answers requests.
type Model func(context.Context, Request) (Reply, error)

// A BusyError refuses a request for now, or for good if RetryAfter is [limit.Never].
type BusyError struct{ RetryAfter time.Duration }

func (e BusyError) Error() string {
	if e.RetryAfter == limit.Never {
		return "the request is larger than the limit"
	}
	return fmt.Sprintf("over the limit: retry in %v", e.RetryAfter.Round(time.Millisecond))
}

// A Gateway stands before a Model.
type Gateway struct {
	policy *policy.Policy[Request]
	model  Model
}

// New returns a gateway that counts in store, or in memory if that is nil.
func New(store backend.Backend, model Model, requests, tokens limit.Limit) (*Gateway, error) {
	p, err := policy.New(policy.Config[Request]{
		Name:    "llm",
		Backend: store,
		Rules: []policy.Rule[Request]{
			{Name: "requests", Key: Request.tenant, Quota: policy.Quota{Limit: requests, Strategy: strategy.TokenBucket}},
			{Name: "tokens", Key: Request.tenant, Cost: Request.estimate, Quota: policy.Quota{Limit: tokens, Strategy: strategy.TokenBucket}},
		},
	})
	if err != nil {
		return nil, err
	}
	return &Gateway{p, model}, nil
}

// Complete answers r, or refuses it with a [BusyError].
func (g *Gateway) Complete(ctx context.Context, r Request) (Reply, error) {
	v, err := g.policy.Take(ctx, r)
	if err != nil {
		return Reply{}, err
	}
	if !v.Allowed {
		return Reply{}, BusyError{v.RetryAfter}
	}
	return g.call(ctx, r, v)
}

// CompleteInTurn answers r once the limits have room, as suits a batch job.
func (g *Gateway) CompleteInTurn(ctx context.Context, r Request) (Reply, error) {
	v, err := g.policy.Wait(ctx, r)
	if err != nil {
		return Reply{}, err
	}
	return g.call(ctx, r, v)
}

func (g *Gateway) call(ctx context.Context, r Request, v policy.Verdict) (Reply, error) {
	reply, err := g.model(ctx, r)
	if err != nil {
		warn(ctx, v.Cancel(ctx))
		return Reply{}, err
	}
	warn(ctx, v.Settle(ctx, "tokens", reply.Tokens))
	return reply, nil
}

// warn only logs, since a correction that was lost leaves the estimate standing.
func warn(ctx context.Context, err error) {
	if err != nil {
		slog.WarnContext(ctx, "usage not corrected", "error", err)
	}
}

// Used reports how much of a tenant's two limits is in use.
func (g *Gateway) Used(ctx context.Context, tenant string) (requests, tokens int, err error) {
	v, err := g.policy.Peek(ctx, Request{Tenant: tenant})
	r, _ := v.Rule("requests")
	t, _ := v.Rule("tokens")
	return r.Used, t.Used, err
}
