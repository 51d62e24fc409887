package backend_test

import (
	"testing"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/backendtest"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
	"github.com/weir/weir/limit/limittest"
)

func TestClientKeepsThePromisesOfABackend(t *testing.T) {
	for name, wrap := range map[string]func(*backend.Memory) backend.Backend{
		"custom":    func(m *backend.Memory) backend.Backend { return struct{ *backend.Memory }{m} },
		"only Take": func(m *backend.Memory) backend.Backend { return struct{ backend.Backend }{m} },
	} {
		t.Run(name, func(t *testing.T) {
			backendtest.Run(t, func(t *testing.T, c clock.Clock) backend.Backend {
				return newClient(t, wrap(backend.NewMemory(backend.WithClock(c))), backend.WithClock(c), backend.WithTimeout(time.Minute))
			})
		})
	}
}

func TestLimiterKeepsThePromisesOfALimiter(t *testing.T) {
	limittest.Run(t, func(l limit.Limit, c clock.Clock) limit.Limiter {
		return newClient(t, backend.NewMemory(backend.WithClock(c)), backend.WithClock(c)).Limiter("k", l)
	}, limittest.Waive(limittest.AtRest)) // a handle is always at rest
}
