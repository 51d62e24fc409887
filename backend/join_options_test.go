package backend_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
)

func TestJoinedOptionsApplyInOrder(t *testing.T) {
	var heard []string
	hook := func(name string) backend.Option {
		return backend.OnStoreCall(func(string, time.Duration, error) { heard = append(heard, name) })
	}
	client, err := backend.NewClient(backend.NewMemory(), backend.JoinOptions(hook("a"), hook("b")), hook("c"))
	if err != nil {
		t.Fatal(err)
	}
	client.Limiter("key", limit.Per(1, time.Hour)).Allow()
	if diff := cmp.Diff([]string{"a", "b", "c"}, heard); diff != "" {
		t.Errorf("hooks (-want +got):\n%s", diff)
	}
}

func TestABadJoinedOptionIsInvalid(t *testing.T) {
	for _, bad := range []backend.Option{nil, backend.WithTimeout(-1)} {
		_, err := backend.NewClient(backend.NewMemory(), backend.JoinOptions(bad, backend.WithTimeout(time.Second)))
		if !errors.Is(err, backend.ErrInvalid) {
			t.Errorf("NewClient = %v, want ErrInvalid", err)
		}
	}
}
