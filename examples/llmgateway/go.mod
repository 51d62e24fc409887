module github.com/weir/weir/examples/llmgateway

go 1.26.0

require (
	github.com/google/go-cmp v0.7.0
	github.com/prometheus/client_golang v1.25.0
	github.com/weir/weir v0.0.0-20270101055111-d10a2c5690fc
	github.com/weir/weir/adapter/promlimit v0.0.0-20270101055111-d10a2c5690fc
	github.com/weir/weir/backend/valkey v0.0.0-20270101055111-d10a2c5690fc
	github.com/valkey-io/valkey-go v1.0.80
	go.yaml.in/yaml/v4 v4.0.0
)

require (
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/munnerz/goautoneg v0.0.0-20191010083416-a7dc8b61c822 // indirect
	github.com/prometheus/client_model v0.6.3 // indirect
	github.com/prometheus/common v0.72.0 // indirect
	github.com/prometheus/procfs v0.22.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace (
	github.com/weir/weir => ../..
	github.com/weir/weir/adapter/promlimit => ../../adapter/promlimit
	github.com/weir/weir/backend/valkey => ../../backend/valkey
)
