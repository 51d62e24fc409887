package txn_test

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/weir/weir/backend/txn"
	"github.com/weir/weir/limit"
)

// lockedMap is the least that a Store can be. A real one also drops what has expired.
type lockedMap struct {
	mu     sync.Mutex
	values map[string][]byte
}

func (m *lockedMap) Update(_ context.Context, keys []string, change txn.Change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	values := make([][]byte, len(keys))
	for i, key := range keys {
		values[i] = m.values[key]
	}
	for _, w := range change(time.Now(), values) {
		m.values[w.Key] = w.Value
	}
	return nil
}

func Example() {
	b, err := txn.New(&lockedMap{values: map[string][]byte{}})
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		d, err := b.Take(context.Background(), "user:42", limit.MustParse("10/day burst 2"), 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(d.Allowed, d.Remaining)
	}
	// Output:
	// true 1
	// true 0
	// false 0
}
