package streamsql

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/internal/engine"
)

// Tx is a transaction: writes and definitions that take effect together at Commit, or not at
// all. Only its own statements see them before. After an error it can only be rolled back, wholly or to a savepoint.
//
// It holds no lock, so nobody waits for it. If somebody else has changed a row that it
// changes too, it fails with the code "40001" and should be run again. It is safe for
// concurrent use, and runs one statement at a time.
type Tx struct {
	engine  *engine.Engine
	session *engine.Session
}

// Begin starts a transaction, which must be committed or rolled back. The context covers
// only the call. Its isolation is READ COMMITTED, unless it first runs SET TRANSACTION.
func (db *DB) Begin(ctx context.Context) (*Tx, error) {
	session, err := db.session.Begin(ctx)
	if err != nil {
		return nil, publicError(err)
	}
	return &Tx{db.engine, session}, nil
}

// Exec is [DB.Exec] within the transaction.
func (tx *Tx) Exec(ctx context.Context, statements string, args ...any) (Result, error) {
	result, _, err := execScript(ctx, tx.session, statements, args)
	return result, publicError(err)
}

// Query is [DB.Query] within the transaction. The rows can be read while it goes on, and
// after it has ended.
func (tx *Tx) Query(ctx context.Context, statement string, args ...any) (*Rows, error) {
	rows, err := queryIn(ctx, tx.session, statement, args)
	return rows, publicError(err)
}

// Append is [DB.Append] within the transaction.
func (tx *Tx) Append(ctx context.Context, name string, rows ...[]any) error {
	return publicError(tx.session.Append(ctx, name, rows))
}

// AppendRecord is [DB.AppendRecord] within the transaction.
func (tx *Tx) AppendRecord(ctx context.Context, name string, record arrow.RecordBatch) error {
	return publicError(tx.session.AppendRecord(ctx, name, record))
}

// Commit makes the writes take effect. It ends the transaction even if it fails, as it does
// when one of the statements has.
func (tx *Tx) Commit(ctx context.Context) error {
	// What was created has to run, even if the caller has given up.
	return publicError(cmp.Or(tx.session.Commit(ctx), tx.engine.Start(context.WithoutCancel(ctx))))
}

// Rollback discards the writes. It does nothing once the transaction has ended, so it can
// be deferred.
func (tx *Tx) Rollback() { tx.session.Rollback() }
