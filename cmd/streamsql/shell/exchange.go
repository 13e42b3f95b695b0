package shell

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// receiver takes the answer to a statement.
type receiver interface {
	// receive gets each message but errors and the last. The message is not its to keep.
	receive(pgproto3.BackendMessage) error
	// pause says that the next message has yet to arrive.
	pause() error
}

// exchange sends a statement and reads all of its answer, which leaves the connection ready
// for another, or closed. When ctx ends or the receiver fails, the statement is canceled.
func exchange(ctx context.Context, conn *pgconn.PgConn, statement string, r receiver) error {
	if strings.Contains(statement, "\x00") {
		return errors.New("the statement has a zero byte; SQL must be in UTF-8")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer cancelWith(ctx, conn)()

	conn.Frontend().Send(&pgproto3.Query{String: statement})
	if err := conn.Frontend().Flush(); err != nil {
		hangUp(conn)
		return err
	}
	var refusal, failure error
	for {
		if failure == nil && conn.Frontend().ReadBufferLen() == 0 {
			failure = r.pause()
		}
		if failure != nil {
			cancel()
		}
		// With ctx, an interrupt would leave the answer half read.
		message, err := conn.ReceiveMessage(context.Background())
		if err != nil {
			hangUp(conn)
			return err
		}
		switch m := message.(type) {
		case *pgproto3.ReadyForQuery:
			return cmp.Or(failure, refusal)
		case *pgproto3.ErrorResponse:
			refusal = serverError(pgconn.ErrorResponseToPgError(m), statement)
		default:
			if failure == nil {
				failure = r.receive(m)
			}
		}
	}
}

const (
	// A request to cancel does nothing if it overtakes its statement, so it is repeated.
	cancelEvery = 200 * time.Millisecond
	// cancelPatience is how long a server has to give up a statement, or lose its client.
	cancelPatience = 5 * time.Second
)

// cancelWith cancels the connection's statement when ctx ends. Once stop has returned, no
// request is under way that could hit the next statement.
func cancelWith(ctx context.Context, conn *pgconn.PgConn) (stop func()) {
	answered, finished := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(finished)
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
		defer cancel()
		for patience.Err() == nil {
			_ = conn.CancelRequest(patience) // only the statement's answer tells whether it worked
			select {
			case <-answered:
				return
			case <-time.After(cancelEvery):
			}
		}
		_ = conn.Conn().Close() // the reader is told
	})
	return func() {
		if close(answered); !unwatch() {
			<-finished
		}
	}
}

// fetch returns all rows of a query that has few. NULL becomes the empty string.
func fetch(ctx context.Context, conn *pgconn.PgConn, query string) ([][]string, error) {
	var rows collector
	err := exchange(ctx, conn, query, &rows)
	return rows, err
}

type collector [][]string

func (c *collector) receive(message pgproto3.BackendMessage) error {
	if m, ok := message.(*pgproto3.DataRow); ok {
		row := make([]string, len(m.Values))
		for i, value := range m.Values {
			row[i] = string(value)
		}
		*c = append(*c, row)
	}
	return nil
}

func (*collector) pause() error { return nil }
