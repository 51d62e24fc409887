package grpclimit_test

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/weir/weir/adapter/grpclimit"
	"github.com/weir/weir/limit"
)

func TestARefusalSaysWhenToRetry(t *testing.T) {
	const month = 31 * 24 * time.Hour
	bothKinds(t, func(t *testing.T, call caller) {
		for after, want := range map[time.Duration]answer{
			1:                    refused(1, "1"),
			time.Millisecond:     refused(time.Millisecond, "1"),
			time.Millisecond + 1: refused(time.Millisecond+1, "2"),
			month:                refused(month, "2147483647"),
			limit.Never - 1:      refused(limit.Never-1, "2147483647"),
			limit.Never:          {Code: codes.ResourceExhausted, Pushback: []string{"-1"}},
			0:                    {Code: codes.ResourceExhausted},
		} {
			guard := answering(limit.Decision{RetryAfter: after}, nil)
			_ = call.expect(t, serve(t, succeed, guard.ServerOptions()), want)
		}
	})
}

func TestAnAdmissionIsNoRefusal(t *testing.T) {
	if err := grpclimit.Refusal(limit.Decision{Allowed: true}).Err(); err != nil {
		t.Errorf("Refusal = %v, want no error", err)
	}
}
