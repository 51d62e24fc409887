package nanotime

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/clock"
)

func TestBothFormsTellTheClocksTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Hour)
		for _, source := range []clock.Clock{clock.System(), clock.NewVirtual(time.Unix(5, 7))} {
			c, want := Of(source), source.Now()
			if nanos, at := c.Read(); nanos != want.UnixNano() || !at.Equal(want) || c.Nanos() != nanos {
				t.Errorf("Read = %d, %v and Nanos = %d, want %v", nanos, at, c.Nanos(), want)
			}
		}
	})
}
