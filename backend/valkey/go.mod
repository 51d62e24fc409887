module github.com/weir/weir/backend/valkey

go 1.26.0

require (
	github.com/weir/weir v0.0.0-20270101055111-d10a2c5690fc
	github.com/valkey-io/valkey-go v1.0.80
)

require (
	github.com/google/go-cmp v0.7.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	pgregory.net/rapid v1.3.0 // indirect
)

replace github.com/weir/weir => ../..
