module github.com/weir/weir/internal/soak

go 1.26.0

require (
	github.com/jackc/pgx/v5 v5.13.0
	github.com/redis/go-redis/v9 v9.24.0
	github.com/weir/weir v0.0.0-20261225111637-ac6a3de88cdf
	github.com/weir/weir/backend/postgres v0.0.0-20261225111637-ac6a3de88cdf
	github.com/weir/weir/backend/redis v0.0.0-20261225111637-ac6a3de88cdf
	github.com/weir/weir/backend/valkey v0.0.0-20261225111637-ac6a3de88cdf
	github.com/valkey-io/valkey-go v1.0.80
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/jackc/pgpassfile v1.0.0 // indirect
	github.com/jackc/pgservicefile v0.0.0-20240606120523-5a60cdf6a761 // indirect
	github.com/jackc/puddle/v2 v2.2.3 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/text v0.44.0 // indirect
)

replace (
	github.com/weir/weir => ../..
	github.com/weir/weir/backend/postgres => ../../backend/postgres
	github.com/weir/weir/backend/redis => ../../backend/redis
	github.com/weir/weir/backend/valkey => ../../backend/valkey
)
