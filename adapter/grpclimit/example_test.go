package grpclimit_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapter/grpclimit"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/tokenbucket"
)

func Example() {
	perClient := grpclimit.ByIP(limit.MustParse("100/day burst 2"))
	server := grpc.NewServer(perClient.ServerOptions()...)

	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	target, credentials := listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())

	pacer := grpclimit.Pace(tokenbucket.New(limit.MustParse("10/s")))
	conn, err := grpc.NewClient(target, append(pacer.DialOptions(), credentials)...)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Stop()
	defer conn.Close()

	// The third call is refused. The fourth is not sent, since the pause that the
	// server asked for would outlast the deadline.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for range 4 {
		_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
		fmt.Println(status.Code(err))
	}
	// Output:
	// OK
	// OK
	// ResourceExhausted
	// DeadlineExceeded
}

func ExamplePolicy() {
	tenant := func(c grpclimit.Call) string { return c.Metadata("tenant") }
	p, err := policy.New(policy.Config[grpclimit.Call]{Rules: []policy.Rule[grpclimit.Call]{
		{Name: "peer", Key: grpclimit.PeerIP, Quota: policy.Quota{Limit: limit.MustParse("10/s")}},
		{Name: "rows", Key: tenant, Quota: policy.Quota{Limit: limit.MustParse("1000/day burst 1000")}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	guard := grpclimit.Policy(p)

	client, stop := connect(func(ctx context.Context) error {
		rowsRead := 1500
		v, _ := grpclimit.VerdictFrom(ctx)
		if err := v.Settle(ctx, "rows", rowsRead); err != nil {
			log.Print(err)
		}
		return nil
	}, guard.ServerOptions())
	defer stop()
	for range 2 {
		_, err := client.Check(context.Background(), &grpc_health_v1.HealthCheckRequest{})
		fmt.Println(status.Code(err))
	}
	// Output:
	// OK
	// ResourceExhausted
}
