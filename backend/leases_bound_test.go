package backend

import (
	"testing"
	"time"

	"github.com/weir/weir/clock"
)

func TestHotKeysAreBoundedAndADroppedOneFreesItsPlace(t *testing.T) {
	c, err := NewClient(NewMemory(), WithLeases(time.Second), WithClock(clock.NewVirtual(time.Unix(0, 0))))
	if err != nil {
		t.Fatal(err)
	}
	ls := c.leases
	heat := func(key string) (k *hotKey) {
		for range hotCalls {
			k = ls.warm(nil, &Charge{Key: key, Limit: tenASecond})
		}
		return k
	}
	ls.count.Store(maxHotKeys - 1)
	last := heat("last")
	expect(t, "hot", []bool{last != nil, heat("over") != nil}, []bool{true, false})
	ls.drop(last)
	ls.drop(last)
	expect(t, "hot after a drop", []bool{heat("next") != nil, heat("beyond") != nil}, []bool{true, false})
}
