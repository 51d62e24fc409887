// Quickstart shows the three ways to ask a limiter: Allow for yes or no, Take for
// the details, and Wait to block until there is room.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/weir/weir/limit"
	"github.com/weir/weir/tokenbucket"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	bucket := tokenbucket.New(limit.MustParse("2/s burst 3"))
	for i := range 4 {
		fmt.Fprintf(out, "request %d allowed: %t\n", i+1, bucket.Allow())
	}

	d, err := bucket.Take(ctx, 1)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "the limit is %v, and %d remain: retry in %v\n", d.Limit, d.Remaining, d.RetryAfter.Round(100*time.Millisecond))

	if err := bucket.Wait(ctx); err != nil {
		return err
	}
	fmt.Fprintln(out, "waited, and was admitted")
	return nil
}
