package postgres

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weir/weir/limit"
)

var roomy = limit.Per(math.MaxInt32, 24*time.Hour)

// BenchmarkHotKey has 4 instances of 16 goroutines admit on one key, each with a
// pool of 16. The baseline is the least that SQL can do: one prepared upsert a call.
func BenchmarkHotKey(b *testing.B) {
	b.Run("weir", func(b *testing.B) {
		table := newTable()
		load(b, func(pool *pgxpool.Pool) func(context.Context) error {
			store := open(b, pool, WithTable(table))
			return func(ctx context.Context) error {
				_, err := store.Take(ctx, "hot", roomy, 1)
				return err
			}
		})
	})
	b.Run("upsert", func(b *testing.B) {
		table := newTable()
		exec(b, fresh(b), "CREATE TABLE "+table+" (key text PRIMARY KEY, used bigint NOT NULL) WITH (fillfactor = 70)")
		upsert := "INSERT INTO " + table + " AS t VALUES ($1, 1) ON CONFLICT (key) DO UPDATE SET used = t.used + 1 RETURNING used"
		load(b, func(pool *pgxpool.Pool) func(context.Context) error {
			return func(ctx context.Context) error { return pool.QueryRow(ctx, upsert, "hot").Scan(new(int64)) }
		})
	})
}

func load(b *testing.B, instance func(*pgxpool.Pool) func(context.Context) error) {
	var instances [4]func(context.Context) error
	for i := range instances {
		instances[i] = instance(connect(b, shared.Get(b).URL(), func(c *pgxpool.Config) { c.MaxConns = 16 }))
	}
	run := func(calls int) {
		var done atomic.Int64
		var wg sync.WaitGroup
		for i := range 4 * 16 {
			wg.Go(func() {
				for done.Add(1) <= int64(calls) {
					if err := instances[i%4](b.Context()); err != nil {
						b.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
	}
	run(1000) // opens the connections
	const lastTransaction = "SELECT txid_current()"
	admin := fresh(b)
	before := query[int64](b, admin, lastTransaction)[0]
	b.ResetTimer()
	run(b.N)
	b.StopTimer()
	b.ReportMetric(float64(b.N)/float64(query[int64](b, admin, lastTransaction)[0]-before), "decisions/txn")
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "decisions/s")
}

func BenchmarkOneCaller(b *testing.B) {
	store := fresh(b)
	for b.Loop() {
		take(b, store, "k", roomy, 1)
	}
}
