package dynamodb_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weir/weir/backend/dynamodb"
	"github.com/weir/weir/limit"
)

func Example() {
	ctx := context.Background()
	sdk, stop := emulatedClient() // in a program, the SDK's NewFromConfig(cfg)

	store, err := dynamodb.New(sdk, "limits")
	if err != nil {
		log.Fatal(err)
	}
	if err := store.Migrate(ctx); err != nil {
		log.Fatal(err)
	}
	d, err := store.Take(ctx, "tenant:42", limit.MustParse("5000/month"), 1)
	fmt.Println(d.Allowed, d.Remaining, err)
	stop()
	// Output: true 4999 <nil>
}
