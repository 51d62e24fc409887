package backend_test

import (
	"context"
	"testing"
	"time"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/limit"
)

func BenchmarkClientTake(b *testing.B) {
	custom := func() backend.Backend { return struct{ *backend.Memory }{backend.NewMemory()} }
	ample := limit.Per(2_000_000_000, time.Minute)
	for _, bench := range []struct {
		name  string
		store backend.Backend
		opts  []backend.Option
	}{
		{"Memory", backend.NewMemory(), nil},
		{"custom", custom(), nil},
		{"custom without timeout", custom(), []backend.Option{backend.WithoutTimeout()}},
		{"leased", custom(), []backend.Option{backend.WithLeases(100 * time.Millisecond)}},
	} {
		c := newClient(b, bench.store, bench.opts...)
		take := func() {
			if d, err := c.Take(context.Background(), "user:42", ample, 1); err != nil || !d.Allowed {
				b.Error(d, err)
			}
		}
		b.Run(bench.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				take()
			}
		})
		b.Run(bench.name+" in parallel", func(b *testing.B) {
			b.SetParallelism(32)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					take()
				}
			})
		})
	}
}
