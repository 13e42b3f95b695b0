package streamsql

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// TB is what a Sandbox needs of a *testing.T or *testing.B.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Sandbox is a DB for tests, in which production SQL runs unchanged and reaches no other system.
//
// Whatever connector a stream or table names, it is filled by INSERT or [DB.Append], its METADATA
// columns too. As from a connector, a row replaces that with its key. A sink can be read like a
// view, and has the rows that it has sent and not retracted. The clock stands still until it is moved.
//
// Its own methods end the test if they fail. Those of the DB return their errors.
type Sandbox struct {
	*DB
	t   TB
	now atomic.Int64
}

// NewSandbox returns an empty database whose clock shows now. It is closed when the test ends.
func NewSandbox(t TB, now time.Time, functions ...Function) *Sandbox {
	t.Helper()
	s := &Sandbox{t: t}
	s.now.Store(now.UnixMicro())
	library, err := newLibrary(functions)
	s.check(err)
	s.DB, err = open(engine.Config{Sandbox: true, Library: library, Clock: func() time.Time { return time.UnixMicro(s.now.Load()) }})
	s.check(err)
	t.Cleanup(func() { s.check(s.Close()) })
	return s
}

func (s *Sandbox) check(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatalf("streamsql: %v", publicError(err))
	}
}

// Run is [DB.Exec].
func (s *Sandbox) Run(statements string, args ...any) {
	s.t.Helper()
	_, err := s.Exec(context.Background(), statements, args...)
	s.check(err)
}

// Lines returns a line for each row of a query. Values are as PostgreSQL prints them, or NULL,
// with " | " between them.
func (s *Sandbox) Lines(query string, args ...any) (lines []string) {
	s.t.Helper()
	rows, err := s.Query(context.Background(), query, args...)
	s.check(err)
	defer rows.Close()
	for values := make([]string, len(rows.columns)); rows.Next(); {
		for i, column := range rows.batch.Columns {
			if values[i] = "NULL"; !column.IsNull(rows.row) {
				values[i] = cell{column, rows.row, rows.zone}.text()
			}
		}
		lines = append(lines, strings.Join(values, " | "))
	}
	s.check(rows.Err())
	return lines
}

// Advance moves the clock forward, and returns once that has had all of its effects: on now(),
// windows of proctime(), idle_timeout, state_ttl and retention.
func (s *Sandbox) Advance(d time.Duration) {
	if s.t.Helper(); d < 0 {
		s.t.Fatalf("streamsql: the clock cannot go back by %v", -d)
	}
	s.check(s.engine.Tick(context.Background()))
	s.now.Add(d.Microseconds())
	s.check(s.engine.Tick(context.Background()))
}

// AdvanceWatermark is ALTER STREAM ... ADVANCE WATERMARK. The name is written as in SQL.
func (s *Sandbox) AdvanceWatermark(stream string, to time.Time) {
	s.t.Helper()
	// As text it suits a column with a zone or without.
	s.Run("ALTER STREAM " + stream + " ADVANCE WATERMARK TO " + sql.QuoteLiteral(to.Format("2006-01-02 15:04:05.999999Z07:00")))
}
