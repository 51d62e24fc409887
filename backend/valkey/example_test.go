package valkey_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/valkey"
	"github.com/weir/weir/limit"
)

// This needs a server, so its output is not checked. The program in
// examples/shared does the same, and is tested against one.
func Example() {
	conn, err := valkeygo.NewClient(valkeygo.ClientOption{InitAddress: []string{"127.0.0.1:6379"}})
	if err != nil {
		log.Fatal(err)
	}
	store, err := valkey.New(conn)
	if err != nil {
		log.Fatal(err)
	}
	client, err := backend.NewClient(store)
	if err != nil {
		log.Fatal(err)
	}
	d, err := client.Take(context.Background(), "user:42", limit.MustParse("100/min"), 1)
	fmt.Println(d.Allowed, d.Remaining, err)
	conn.Close()
}

// A program can start while its server is away. Until it is back, each process
// keeps the limit by itself.
func Example_outage() {
	conn, err := valkeygo.NewClient(valkeygo.ClientOption{
		InitAddress:       []string{"127.0.0.1:6379"},
		ForceSingleClient: true, // so that a failed dial returns a client along with its error
		DialCtxFn: func(context.Context, string, *net.Dialer, *tls.Config) (net.Conn, error) {
			return nil, errors.New("the network is down")
		},
	})
	if conn == nil {
		log.Fatal(err)
	}
	fmt.Println("connecting:", err)
	store, err := valkey.New(conn)
	if err != nil {
		log.Fatal(err)
	}
	client, err := backend.NewClient(store)
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		d, err := client.Take(context.Background(), "user:42", limit.MustParse("1/hour burst 1"), 1)
		fmt.Println("allowed:", d.Allowed, "degraded:", d.Degraded, "error:", err)
	}
	conn.Close()
	// Output:
	// connecting: the network is down
	// allowed: true degraded: true error: <nil>
	// allowed: false degraded: true error: <nil>
}
