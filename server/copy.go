package server

import (
	"context"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// copy moves the data of a result that is a COPY's, and reports whether it is one. It leaves the
// count of rows in Affected. Its caller closes the result's Rows, and sends the tag or the error.
func (*conn) copy(context.Context, *engine.Result) (bool, error) { return false, nil }

// copyIn takes rows from the client, through receive. After an error, the messages of COPY that
// still arrive are dropped.
func (*conn) copyIn(context.Context, *engine.Result) error {
	return sql.Unsupported(0, "COPY FROM STDIN")
}

// copyOut sends rows to the client. It appends to c.out, and calls flushIfFull, or flush before it
// waits for a result that is Endless.
func (*conn) copyOut(context.Context, *engine.Result) error {
	return sql.Unsupported(0, "COPY TO STDOUT")
}
