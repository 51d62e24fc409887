package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Only the key has an index, and pages keep room, so that updates are HOT: they
// stay in their page and touch no index.
const createTable = `CREATE TABLE IF NOT EXISTS %s (
    key     bytea PRIMARY KEY,
    state   bytea NOT NULL,
    expires timestamptz NOT NULL
) WITH (fillfactor = 70);
`

// IF NOT EXISTS fails when two sessions race, so migrations take turns. The
// lock's number is "weir" in ASCII.
const lockMigrations = "SELECT pg_advisory_xact_lock(2003134834)"

// IF NOT EXISTS also asks for the right to create what is there already.
const findTable = "SELECT to_regclass($1) IS NOT NULL, EXISTS (SELECT FROM pg_namespace WHERE nspname = $2)"

// MigrationSQL returns the statements that [Backend.Migrate] would run on an empty
// database, for a migration tool of your own. Give it the options that [New] gets.
func MigrationSQL(opts ...Option) (string, error) {
	c, err := configure(opts)
	if err != nil {
		return "", err
	}
	return c.migration(false), nil
}

func (c config) migration(hasSchema bool) string {
	table := fmt.Sprintf(createTable, c.quoted())
	if hasSchema || c.schema == "" {
		return table
	}
	return "CREATE SCHEMA IF NOT EXISTS " + quote(c.schema) + ";\n" + table
}

// Migrate creates the table, and its schema, if they are missing. Many instances
// can run it at once. Once the table is there, it needs no right to create anything.
func (b *Backend) Migrate(ctx context.Context) error {
	c := b.store.config
	err := pgx.BeginTxFunc(ctx, b.store.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockMigrations); err != nil {
			return err
		}
		var hasTable, hasSchema bool
		err := tx.QueryRow(ctx, findTable, pgx.QueryExecModeExec, c.quoted(), c.schema).Scan(&hasTable, &hasSchema)
		if err == nil && !hasTable {
			_, err = tx.Exec(ctx, c.migration(hasSchema))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("postgres: migrate table %s: %w", c.quoted(), err)
	}
	return nil
}
