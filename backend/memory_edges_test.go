package backend_test

import (
	"context"
	"testing"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/clock"
	"github.com/weir/weir/limit"
)

func TestMemorySpendsNothingOfAHeldKeyForACallerWhoLeft(t *testing.T) {
	m := backend.NewMemory(backend.WithClock(clock.NewVirtual(storeTime)))
	decide(t, m, "k", tenDaily, 1)
	_, err := m.Take(within(t, 0), "k", tenDaily, 1)
	wantError(t, err, context.DeadlineExceeded)
	wantEqual(t, "used", decide(t, m, "k", tenDaily, 0).Used, 1)
}

func TestMemoryResetsAKeyThatItDoesNotHold(t *testing.T) {
	m := backend.NewMemory()
	noError(t, m.Reset(t.Context(), oneOfTen))
	wantEqual(t, "held", m.Len(), 0)
}

func TestMemoryStopsABatchWhoseFirstChargeIsRefused(t *testing.T) {
	m := backend.NewMemory(backend.WithClock(clock.NewVirtual(storeTime)))
	wantEqual(t, "used", decideAll(t, m, backend.Charge{Key: "shut"}, oneOfTen)[1].Used, 0)
}

func TestMemoryRefillsOnAClockBefore1970(t *testing.T) {
	m := backend.NewMemory(backend.WithClock(clock.NewVirtual(time.Unix(-3600, 0))))
	wantEqual(t, "time to rest", decide(t, m, "k", limit.MustParse("1/s burst 1"), 1).ResetAfter, time.Second)
}
