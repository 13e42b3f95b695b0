package streamsql

import (
	"context"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// Subscription is a query's answer, followed by every change to it.
//
// It never slows a view. If more than 64 MB of changes go unread, it ends with an
// error instead. One that reads a connector's stream directly sets its own pace.
type Subscription struct {
	inner *engine.Subscription
	zone  *time.Location
}

// Changes is what one step of the engine did to an answer. Applied whole, it leads
// from one correct answer to the next. An update is a deletion and an insertion.
type Changes struct {
	// Snapshot marks the first Changes, which inserts the answer as it stood at the
	// start. It may be empty.
	Snapshot bool
	// Deleted and Inserted are never nil, and need not be closed.
	Deleted, Inserted *Rows
}

// Subscribe follows a SELECT, which may be any that a view can have. Arguments are
// as for [DB.Exec]. The context covers only the start; the subscription lasts until
// it is closed.
func (db *DB) Subscribe(ctx context.Context, query string, args ...any) (*Subscription, error) {
	parsed, params, err := prepare(query, args)
	if err != nil {
		return nil, publicError(err)
	}
	q, ok := parsed.Statement.(*sql.Query)
	if !ok {
		return nil, publicError(sql.Errorf(sql.SyntaxError, "only a SELECT can be subscribed to").At(parsed.Statement.Position()))
	}
	inner, err := db.session.Subscribe(ctx, q, params)
	if err != nil {
		return nil, publicError(err)
	}
	return &Subscription{inner: inner, zone: db.session.Zone()}, nil
}

// Next waits for the next changes. It returns io.EOF when there can be no more:
// the query's files have ended, or the subscription was closed. After an error of
// ctx it can be called again.
func (s *Subscription) Next(ctx context.Context) (Changes, error) {
	step, err := s.inner.Next(ctx)
	if err != nil {
		return Changes{}, publicError(err)
	}
	return Changes{
		Snapshot: step.Snapshot,
		Deleted:  newRows(context.Background(), s.inner.Columns, &step.Deleted, s.zone),
		Inserted: newRows(context.Background(), s.inner.Columns, &step.Inserted, s.zone),
	}, nil
}

// Close ends the subscription. Any goroutine may call it, more than once.
func (s *Subscription) Close() { s.inner.Close() }
