module github.com/weir/weir/adapter/grpclimit

go 1.26.0

require (
	github.com/google/go-cmp v0.7.0
	github.com/weir/weir v0.0.0-20270101055111-d10a2c5690fc
	google.golang.org/genproto/googleapis/rpc v0.0.0-20261208174415-ec42e8b014cb
	google.golang.org/grpc v1.86.0
	google.golang.org/protobuf v1.36.12
)

require (
	golang.org/x/net v0.60.0 // indirect
	golang.org/x/sys v0.48.0 // indirect
	golang.org/x/text v0.42.0 // indirect
)

replace github.com/weir/weir => ../..
