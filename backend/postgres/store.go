package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/txn"
)

const (
	begin = "BEGIN ISOLATION LEVEL READ COMMITTED"

	// A locked table is an outage, and should look like one. So the lock that every
	// write takes on it is waited for before limitWait applies.
	useTable = "LOCK TABLE %s IN ROW EXCLUSIVE MODE"

	// A wait for a row looks like a dead server, until the server says otherwise.
	// So it is cut short, well within a Client's timeout, and tried again.
	limitWait = "SET LOCAL lock_timeout = '20ms'"

	// A client that stops between its two round trips loses its locks.
	limitIdle = "SET LOCAL idle_in_transaction_session_timeout = '2s'"

	// A missing row cannot be locked, so an expired one is put in its place. A row
	// that is there is locked, though WHERE false spares it a new version.
	lockRow = `INSERT INTO %s (key, state, expires) VALUES ($1, '', '-infinity')
		ON CONFLICT (key) DO UPDATE SET state = '' WHERE false`

	// As a statement of its own, it sees what the last holder of the lock wrote.
	readRow = "SELECT CASE WHEN expires > clock_timestamp() THEN state END, clock_timestamp() FROM %s WHERE key = $1"

	writeRow  = "UPDATE %s SET state = $2, expires = $3 WHERE key = $1"
	deleteRow = "DELETE FROM %s WHERE key = $1"
)

// store is the [txn.Store]. Its first round trip locks and reads, and its second writes.
type store struct {
	pool    *pgxpool.Pool
	config  config
	sweeper *sweeper
	grace   time.Duration // for a transaction to end in, once its callers have left

	useTable, lockRow, readRow, writeRow, deleteRow string
}

func newStore(pool *pgxpool.Pool, c config) *store {
	table := c.quoted()
	return &store{
		pool: pool, config: c, sweeper: newSweeper(table), grace: time.Second,
		useTable: fmt.Sprintf(useTable, table), lockRow: fmt.Sprintf(lockRow, table), readRow: fmt.Sprintf(readRow, table),
		writeRow: fmt.Sprintf(writeRow, table), deleteRow: fmt.Sprintf(deleteRow, table),
	}
}

func (s *store) Update(ctx context.Context, keys []string, change txn.Change) error {
	pooled, err := s.pool.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("postgres: %w", err)
	}
	// The pool closes a connection that is left in a transaction. That is wanted
	// after a failure: the next may reach the new primary, and not the demoted one.
	defer pooled.Release()
	conn := pooled.Conn().PgConn()

	ctx, stop := outlast(ctx, s.grace)
	defer stop()
	now, values, err := s.read(ctx, conn, keys)
	writing := err == nil
	if writing {
		err = s.write(ctx, conn, keys, values, change(now, values))
	}
	switch code := code(err); {
	case err == nil:
		return nil
	case code == lockNotAvailable, code == deadlockDetected, code == queryCanceled && !writing:
		_ = conn.Exec(ctx, "ROLLBACK").Close() // only saves the connection: the transaction has failed already
		return fmt.Errorf("%w: %w", backend.ErrContention, err)
	case code == undefinedTable, code == undefinedSchema:
		return fmt.Errorf("postgres: table %s is missing: call Migrate, or run MigrationSQL: %w", s.config.quoted(), err)
	default:
		return fmt.Errorf("postgres: table %s: %w", s.config.quoted(), err)
	}
}

// outlast returns a context that ends grace after ctx does. pgx closes a connection
// whose context ends, so without it callers who hang up would churn the pool.
func outlast(ctx context.Context, grace time.Duration) (_ context.Context, stop func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() {
		unwatch()
		cancel()
	}
}

// read locks the keys' rows in order, and returns the time at which it held them all.
func (s *store) read(ctx context.Context, conn *pgconn.PgConn, keys []string) (now time.Time, values [][]byte, err error) {
	var p pipeline
	swept := s.sweeper.join(&p)
	p.add(begin)
	p.add(s.useTable)
	p.add(limitWait)
	p.add(limitIdle)
	reads := make([]int, len(keys))
	for i, key := range keys {
		p.add(s.lockRow, []byte(key))
		reads[i] = p.add(s.readRow, []byte(key))
	}
	results, err := p.send(ctx, conn)
	if err != nil {
		return now, nil, err
	}
	swept(results)

	values = make([][]byte, len(keys))
	for i, at := range reads {
		rows := results[at].Rows
		if len(rows) != 1 {
			return now, nil, fmt.Errorf("key %q has %d rows just after it was locked", keys[i], len(rows))
		}
		values[i], now = rows[0][0], parseTimestamp(rows[0][1])
	}
	return now, values, nil
}

// write ends the transaction, and leaves no row for a key that has no value.
func (s *store) write(ctx context.Context, conn *pgconn.PgConn, keys []string, old [][]byte, writes []txn.Write) error {
	if len(writes) == 0 { // unlike a commit, it does not wait for the disk
		return conn.Exec(ctx, "ROLLBACK").Close()
	}
	var p pipeline
	for i, key := range keys {
		var w txn.Write
		if len(writes) > 0 && writes[0].Key == key {
			w, writes = writes[0], writes[1:]
		} else if old[i] != nil {
			continue
		}
		if w.Value == nil {
			p.add(s.deleteRow, []byte(key))
			continue
		}
		p.add(s.writeRow, []byte(key), w.Value, timestamp(w.Expires))
		if old[i] == nil {
			s.sweeper.added()
		}
	}
	p.add("COMMIT")
	_, err := p.send(ctx, conn)
	return err
}

// Each of these SQLSTATEs says that the transaction failed, and wrote nothing.
const (
	lockNotAvailable = "55P03"
	deadlockDetected = "40P01" // with a transaction that is not ours
	undefinedTable   = "42P01"
	undefinedSchema  = "3F000"
)

// queryCanceled is also what a lock_timeout can be reported as, if it fires as the
// lock is granted. But the server can report it after a COMMIT that took effect.
const queryCanceled = "57014"

func code(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}
