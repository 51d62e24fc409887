package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/postgres"
	"github.com/weir/weir/limit"
)

func Example() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	store, err := postgres.New(pool)
	if err != nil {
		log.Fatal(err)
	}
	if err := store.Migrate(ctx); err != nil {
		log.Fatal(err)
	}
	client, err := backend.NewClient(store)
	if err != nil {
		log.Fatal(err)
	}
	d, err := client.Take(ctx, "tenant:42", limit.MustParse("5000/month"), 1)
	fmt.Println(d.Allowed, d.Remaining, err)
}

func ExampleMigrationSQL() {
	sql, err := postgres.MigrationSQL(postgres.WithSchema("limits"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(sql)
	// Output:
	// CREATE SCHEMA IF NOT EXISTS "limits";
	// CREATE TABLE IF NOT EXISTS "limits"."weir_budgets" (
	//     key     bytea PRIMARY KEY,
	//     state   bytea NOT NULL,
	//     expires timestamptz NOT NULL
	// ) WITH (fillfactor = 70);
}
