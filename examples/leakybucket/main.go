// Leakybucket paces calls evenly, and shows what cancelling a reservation gives back.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/weir/weir/clock"
	"github.com/weir/weir/leakybucket"
	"github.com/weir/weir/limit"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	if err := pace(ctx, out); err != nil {
		return err
	}
	return cancel(ctx, out)
}

func pace(ctx context.Context, out io.Writer) error {
	began := time.Now()
	pacer := leakybucket.New(100*time.Millisecond, 1)
	for i := range 4 {
		if err := pacer.Wait(ctx); err != nil {
			return err
		}
		fmt.Fprintf(out, "call %d at %v\n", i+1, time.Since(began).Round(10*time.Millisecond))
	}
	return nil
}

func cancel(ctx context.Context, out io.Writer) error {
	// The clock stands still, so that whatever comes back is due to Cancel.
	bucket := leakybucket.New(time.Second, 3, limit.WithClock(clock.NewVirtual(time.Now())))
	var held []limit.Reservation
	for range 4 {
		r, err := bucket.Reserve(ctx, 1)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, "reserved, to act in", r.Delay())
		held = append(held, r)
	}

	held[3].Cancel()
	fmt.Fprintln(out, "cancelled the last, so the bucket is just full; allowed:", bucket.Allow())

	held[0].Cancel()
	held[0].Cancel()
	fmt.Fprintln(out, "cancelled the first twice, so one slot is back; allowed:", bucket.Allow(), bucket.Allow())
	return nil
}
