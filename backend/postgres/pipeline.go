package postgres

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// A pipeline is statements that go in one round trip.
//
// They are unnamed, and bypass the pool's exec mode. So they leave no state in
// the session for PgBouncer to lose, and never cost a round trip to prepare.
type pipeline struct {
	batch pgconn.Batch
	len   int
}

var allBinary = []int16{pgtype.BinaryFormatCode}

// add queues a statement with arguments in binary form, and returns the index of its result.
func (p *pipeline) add(sql string, args ...[]byte) int {
	p.batch.ExecParams(sql, args, nil, allBinary, allBinary)
	p.len++
	return p.len - 1
}

func (p *pipeline) send(ctx context.Context, conn *pgconn.PgConn) ([]*pgconn.Result, error) {
	return conn.ExecBatch(ctx, &p.batch).ReadAll()
}

// A timestamptz in binary form is a bigint of microseconds since the year 2000.
const year2000 = 946_684_800_000_000

func bigint(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func timestamp(t time.Time) []byte { return bigint(t.UnixMicro() - year2000) }

func parseTimestamp(b []byte) time.Time {
	return time.UnixMicro(int64(binary.BigEndian.Uint64(b)) + year2000)
}
