// Llmgateway sends a few calls through package gateway to a pretend model: a
// short reply, a failure, a long reply that leaves a debt, and a call that waits it out.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/weir/weir/examples/llmgateway/gateway"
	"github.com/weir/weir/limit"
)

func model(_ context.Context, r gateway.Request) (gateway.Reply, error) {
	tokens, ok := map[string]int{"haiku": 20, "novel": 60_080}[r.Prompt]
	if !ok {
		return gateway.Reply{}, errors.New("the model failed")
	}
	return gateway.Reply{Text: "a " + r.Prompt, Tokens: tokens}, nil
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	g, err := gateway.New(nil, model, limit.MustParse("60/min"), limit.MustParse("60k/min"))
	if err != nil {
		return err
	}
	for _, prompt := range []string{"haiku", "riddle", "novel", "haiku"} {
		reply, err := g.Complete(ctx, gateway.Request{Tenant: "acme", Prompt: prompt, MaxTokens: 199})
		if err != nil {
			reply.Text = err.Error()
		}
		_, tokens, err := g.Used(ctx, "acme")
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s; %d tokens used\n", reply.Text, tokens)
	}

	start := time.Now()
	reply, err := g.CompleteInTurn(ctx, gateway.Request{Tenant: "acme", Prompt: "haiku", MaxTokens: 199})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s, after a wait of %v\n", reply.Text, time.Since(start).Round(time.Millisecond))
	return nil
}
