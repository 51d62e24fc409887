package backendtest_test

import (
	"fmt"
	"testing"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/backendtest"
	"github.com/weir/weir/clock"
)

func TestMemory(t *testing.T) {
	backendtest.Run(t, func(_ *testing.T, c clock.Clock) backend.Backend {
		return backend.NewMemory(backend.WithClock(c))
	})
}

// A promise's value is its name, as a failure prints it.
func ExamplePromise() {
	fmt.Println(backendtest.Refusal, backendtest.Atomic)
	// Output: Refusal Atomic
}
