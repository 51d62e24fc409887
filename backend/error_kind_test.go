package backend_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/keyed"
)

func TestErrorKindNamesEachErrorInAWord(t *testing.T) {
	for _, c := range []struct {
		err  error
		want string
	}{
		{nil, ""},
		{errors.Join(backend.ErrUnavailable, io.EOF), "unavailable"},
		{errors.Join(backend.ErrUnavailable, context.DeadlineExceeded), "timeout"},
		{errors.Join(backend.ErrUnavailable, os.ErrDeadlineExceeded), "timeout"},
		{errors.Join(backend.ErrContention, context.DeadlineExceeded), "contention"},
		{fmt.Errorf("key %q: %w", "ada", backend.ErrUnreadable), "unreadable"},
		{backend.ErrInvalid, "invalid"},
		{errors.ErrUnsupported, "unsupported"},
		{keyed.ErrFull, "full"},
		{io.EOF, "other"},
	} {
		if got := backend.ErrorKind(c.err); got != c.want {
			t.Errorf("ErrorKind(%v) = %q, want %q", c.err, got, c.want)
		}
	}
}
