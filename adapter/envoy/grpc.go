package envoy

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
)

// ServerOptions returns the options for a gRPC server of a [Service]. They limit a
// message to 2 MiB, and make many small calls cheaper.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxMessage),
		// A new goroutine for each call would have to grow its stack each time. When all the
		// workers are busy, gRPC starts one as usual, so more workers gain nothing.
		grpc.NumStreamWorkers(32),
		// Fixed windows turn off the pings with which gRPC measures the connection.
		grpc.StaticStreamWindowSize(1 << 20),
		grpc.StaticConnWindowSize(4 << 20),
	}
}

// hasClientCertificate reports whether the server has verified a certificate of the gRPC caller.
func hasClientCertificate(ctx context.Context) bool {
	caller, ok := peer.FromContext(ctx)
	if !ok {
		return false
	}
	info, _ := caller.AuthInfo.(credentials.TLSInfo)
	return len(info.State.VerifiedChains) > 0
}
