module github.com/weir/weir/backend/redis

go 1.26.0

require (
	github.com/redis/go-redis/v9 v9.24.0
	github.com/weir/weir v0.0.0-20270101055111-d10a2c5690fc
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/google/go-cmp v0.7.0 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	pgregory.net/rapid v1.3.0 // indirect
)

replace github.com/weir/weir => ../..
