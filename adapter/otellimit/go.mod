module github.com/weir/weir/adapter/otellimit

go 1.26.0

require (
	github.com/weir/weir v0.0.0-20261225060012-348f947ad1e4
	go.opentelemetry.io/otel v1.48.0
	go.opentelemetry.io/otel/metric v1.48.0
)

require github.com/cespare/xxhash/v2 v2.3.0 // indirect

replace github.com/weir/weir => ../..
