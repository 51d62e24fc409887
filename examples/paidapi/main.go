// Paidapi puts a customer through the limits in package api: a burst on the free
// plan, an upgrade, and a slip in the file of plans.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/weir/weir/examples/paidapi/api"
)

//go:embed plans.json
var plans []byte

func main() {
	if err := run(os.Stdout, slog.Default()); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, logger *slog.Logger) error {
	dir, err := os.MkdirTemp("", "paidapi")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "plans.json")
	if err := os.WriteFile(file, plans, 0o600); err != nil {
		return err
	}

	limits, err := api.New(nil, file, logger) // with a store for nil, a fleet shares them
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go limits.Watch(ctx, time.Tick(5*time.Second))

	for _, plan := range []string{"free", "pro"} {
		ada := api.Caller{Key: "ada", Plan: plan}
		admitted := 0
		for range 25 {
			v, err := limits.Admit(ctx, ada)
			if err != nil {
				return err
			}
			if v.Allowed {
				admitted++
			}
		}
		month, err := limits.Usage(ctx, ada)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s: %d of 25 calls admitted; %d used of %v\n", plan, admitted, month.Used, month.Limit)
	}

	if err := os.WriteFile(file, []byte(`{"free": {"monthly": "2000/mnoth"}}`), 0o600); err != nil {
		return err
	}
	fmt.Fprintln(out, limits.Reload())
	return nil
}
