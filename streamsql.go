// Package streamsql is a streaming SQL engine that runs inside your program.
//
// Declare streams and tables, define views over them in PostgreSQL's SQL, and the
// views stay current as rows arrive:
//
//	db, err := streamsql.Open(ctx, streamsql.Options{})
//	...
//	db.Exec(ctx, `
//		CREATE STREAM clicks (page TEXT);
//		CREATE VIEW hits AS SELECT page, count(*) AS n FROM clicks GROUP BY page`)
//	db.Append(ctx, "clicks", []any{"/home"})
//	rows, err := db.Query(ctx, `SELECT n FROM hits WHERE page = $1`, "/home")
//
// A query sees every write that has returned. [DB.Subscribe] follows one instead
// of asking again. With [Options.DataDir] all of it survives a restart or a crash;
// without, it is gone after [DB.Close].
//
// The package is also the database/sql driver "streamsql". Its data source name is a data
// folder and options, as in "data?parallelism=2&memory_limit=1GiB", or "" to keep nothing; see
// [DB.DriverConnector] for the other Options. A [Sandbox] runs production SQL in a test.
//
// This package, package connector and the connectors under it are the supported
// API. The module's other packages are stages of the engine, and may change in any
// release.
package streamsql

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/builtin"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// Options configure a DB. The zero value is ready to use.
type Options struct {
	// Parallelism is the number of workers for each query. The default is
	// GOMAXPROCS. It changes no answer.
	Parallelism int
	// Clock is the time of now(), proctime(), max_future and idle_timeout. The default
	// is time.Now. It is called from many goroutines.
	Clock func() time.Time
	// Connectors can be named in WITH (connector = '...'), besides file, blackhole
	// and generator. One with the name of any of those takes its place.
	Connectors []connector.Connector
	// Functions can be called from this DB's SQL. One with the name of a built-in function
	// takes its place. Open fails, and changes nothing, if a stored object needs one that is
	// missing.
	Functions []Function
	// DataDir is the folder that keeps the database, and is made if need be. A write
	// returns only once it is synced there. One DB at a time can have a folder open.
	DataDir string
	// MemoryLimit is the bytes that state, queues and queries share, at least 16 MiB.
	// State and stored rows beyond it go to disk, and a query that needs more fails. The
	// default is half of the memory of the machine or container. Garbage is not counted:
	// see [runtime/debug.SetMemoryLimit].
	MemoryLimit int64
	// MinFreeDisk is the bytes that must be free on DataDir's disk. With less, sources
	// pause and writes wait. The default is a twentieth of the disk, up to 1 GiB, and a
	// negative number means none.
	MinFreeDisk int64
	// Metrics, if set, has the DB's metrics from Open until Close. They are computed when
	// it is scraped. Those of Go and of the process are left to the program. DBs that share
	// a registry need labels that tell them apart: see [prometheus.WrapRegistererWith].
	Metrics prometheus.Registerer
	// Logger, if set, is told within a few seconds of failures, outages, rejects and whatever
	// else an operator should know. It gets names, counts and SQLSTATEs, but no values.
	Logger *slog.Logger
}

// DB is a running engine. It is safe for concurrent use. A SET holds for all later
// statements of the DB.
type DB struct {
	engine  *engine.Engine
	session *engine.Session
	// observers has what stops each. Those may be called twice.
	observers []func()
}

// Open starts the database in [Options.DataDir], or else an empty one. It must be
// closed. The context covers only the call.
func Open(ctx context.Context, o Options) (*DB, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	config := engine.Config{Clock: o.Clock, Connectors: o.Connectors, DataDir: o.DataDir, MemoryLimit: o.MemoryLimit, MinFreeDisk: o.MinFreeDisk}
	if o.Parallelism != 0 {
		config.Tuning = exec.DefaultTuning(o.Parallelism)
	}
	var err error
	if config.Library, err = newLibrary(o.Functions); err != nil {
		return nil, publicError(err)
	}
	db, err := open(config)
	if err != nil {
		return nil, err
	}
	if err := db.observe(o); err != nil {
		return nil, publicError(errors.Join(err, db.Close()))
	}
	return db, nil
}

func open(config engine.Config) (*DB, error) {
	config.Connectors = builtin.Connectors(config.Connectors...)
	e, err := engine.Open(config)
	if err != nil {
		return nil, publicError(sql.AsError(err, sql.InvalidParameterValue))
	}
	if err := e.Start(context.Background()); err != nil {
		return nil, publicError(errors.Join(err, e.Close()))
	}
	return &DB{engine: e, session: e.NewSession()}, nil
}

// Close stops all views, sinks and subscriptions. It first gives sinks ten seconds
// to take the rows that were written to the DB, and returns an error if one does not.
// It does not wait for files to be read; FLUSH does. Closing twice does no harm.
//
// Open transactions are rolled back. That is an error for one that [DB.Exec] began.
func (db *DB) Close() error {
	for _, stop := range db.observers {
		stop()
	}
	err := db.engine.Close()
	if unfinished := db.session.Rollback(); err != nil || !unfinished {
		return publicError(err)
	}
	return publicError(sql.Errorf(sql.ActiveSQLTransaction, "the database was closed inside a transaction, which is rolled back"))
}

// Result is what [DB.Exec] did.
type Result struct {
	// RowsAffected counts the rows that were inserted, updated or deleted.
	RowsAffected int64
	// Notices are remarks that are not errors, such as that a view's state will grow
	// without bound.
	Notices []string
}

// Exec runs statements, separated by semicolons, in order. Each is atomic; those
// before a failing one stay in effect. Rows that they return are discarded.
//
// The arguments are the values of $1, $2 and so on: nil, a bool, a number, a string,
// a []byte, a time.Time, a time.Duration or a driver.Valuer. Like a quoted literal,
// a string takes the type that its place calls for, and so does a json.RawMessage. A slice
// is an array, a struct a STRUCT whose fields are named as by encoding/json, and a map JSONB.
//
// Views that one call creates share one reading of their sources, which starts when
// the call returns or at its first SELECT or FLUSH.
//
// A transaction that begins and ends within one call is that call's alone. An error rolls
// it back, and so does a missing COMMIT, which is an error too. A BEGIN that is the last
// statement of its call is for programs that use the DB as one connection: all later calls,
// from any goroutine, are in that transaction until one of them ends it. Others should use
// [DB.Begin].
func (db *DB) Exec(ctx context.Context, statements string, args ...any) (Result, error) {
	session := db.session
	if !session.InTransaction() {
		session = session.Fork()
	}
	result, last, err := execScript(ctx, session, statements, args)
	if session != db.session && session.InTransaction() {
		if _, begins := last.(*sql.Begin); begins && err == nil {
			err = db.session.Adopt(session)
		} else if session.Rollback(); err == nil {
			err = sql.Errorf(sql.ActiveSQLTransaction, "the statements ended inside a transaction, which is rolled back").
				WithHint("End them with COMMIT, or use Begin.")
		}
	}
	// What was created has to run, even if the caller has given up on the rest.
	if startErr := db.engine.Start(context.WithoutCancel(ctx)); err == nil {
		err = startErr
	}
	return result, publicError(err)
}

// Query runs one statement and returns its rows, which must be closed. Arguments
// are as for [DB.Exec]. The rows are computed as they are read, under ctx, from the
// data as it was when Query returned.
//
// A query of a view waits until the view has every write that has returned, and all
// of any file that it reads.
func (db *DB) Query(ctx context.Context, statement string, args ...any) (*Rows, error) {
	rows, err := queryIn(ctx, db.session, statement, args)
	if err == nil && rows.columns == nil {
		err = db.engine.Start(context.WithoutCancel(ctx))
	}
	if err != nil {
		return nil, publicError(err)
	}
	return rows, nil
}

// Append inserts rows into a stream or table, all or none. Each row has a value,
// as for the arguments of [DB.Exec], for each column that is not computed. The name
// is not SQL: it is taken as it is, without quotes.
//
// A STRUCT column also takes a map, or a slice with a value for each field. A JSON or JSONB
// column takes its text as a string or bytes, or any other value that encoding/json can write.
func (db *DB) Append(ctx context.Context, name string, rows ...[]any) error {
	return publicError(db.session.Append(ctx, name, rows))
}

// AppendRecord is [DB.Append] for an Arrow record, whose fields are matched to
// columns by name. Columns that it lacks get their defaults. The data is copied, so
// the caller may release the record.
func (db *DB) AppendRecord(ctx context.Context, name string, record arrow.RecordBatch) error {
	return publicError(db.session.AppendRecord(ctx, name, record))
}
