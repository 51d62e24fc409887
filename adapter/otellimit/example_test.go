package otellimit_test

import (
	"context"
	"fmt"
	"log"

	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/weir/weir/adapter/otellimit"
	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
)

func Example() {
	ctx, reader, store := context.Background(), sdk.NewManualReader(), backend.NewMemory()
	provider := sdk.NewMeterProvider(sdk.WithReader(reader))
	rules := []policy.Rule[string]{{Name: "daily", Quota: policy.Quota{Limit: limit.MustParse("1000/day")}}}

	metrics, err := otellimit.New(provider)
	if err != nil {
		log.Fatal(err)
	}
	client, err := backend.NewClient(store, metrics.Store("main"))
	if err != nil {
		log.Fatal(err)
	}
	p, err := policy.New(policy.Config[string]{Name: "api", Rules: rules, Backend: client, Observe: metrics.Observe})
	if err != nil {
		log.Fatal(err)
	}
	metrics.Keys("api", p)

	if _, err := p.Take(ctx, "ada"); err != nil {
		log.Fatal(err)
	}
	var collected metricdata.ResourceMetrics
	if err := reader.Collect(ctx, &collected); err != nil {
		log.Fatal(err)
	}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		fmt.Println(m.Name, m.Unit)
	}
	// Unordered output:
	// weir.verdicts {request}
	// weir.decisions {decision}
	// weir.store.duration s
	// weir.store.errors {error}
	// weir.store.degraded {client}
	// weir.keys {key}
}
