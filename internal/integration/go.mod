module github.com/weir/weir/internal/integration

go 1.26.0

require (
	github.com/goccy/go-yaml v1.19.2
	github.com/google/go-cmp v0.7.0
	github.com/jackc/pgx/v5 v5.13.0
	github.com/weir/weir v0.0.0-20261225111637-ac6a3de88cdf
	github.com/weir/weir/backend/postgres v0.0.0-20261225111637-ac6a3de88cdf
	github.com/weir/weir/backend/valkey v0.0.0-20261225111637-ac6a3de88cdf
	github.com/valkey-io/valkey-go v1.0.80
	go.yaml.in/yaml/v2 v2.4.3
	go.yaml.in/yaml/v3 v3.0.6
)

require (
	github.com/jackc/pgpassfile v1.0.0 // indirect
	github.com/jackc/pgservicefile v0.0.0-20240606120523-5a60cdf6a761 // indirect
	github.com/jackc/puddle/v2 v2.2.3 // indirect
	github.com/kr/text v0.2.0 // indirect
	github.com/rogpeppe/go-internal v1.16.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/text v0.44.0 // indirect
)

replace (
	github.com/weir/weir => ../..
	github.com/weir/weir/backend/postgres => ../../backend/postgres
	github.com/weir/weir/backend/valkey => ../../backend/valkey
)
