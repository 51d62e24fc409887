package valkey_test

import (
	"context"
	"fmt"
	"log"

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
