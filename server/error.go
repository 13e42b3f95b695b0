package server

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// fail tells the client of an error in some SQL, which may be empty, and aborts the transaction.
func (c *conn) fail(err error, source string) {
	c.session.Fail()
	if c.ctx.Err() != nil {
		return // farewell tells the cause
	}
	code := sql.InternalError
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		code = sql.QueryCanceled
	}
	c.send(errorResponse("ERROR", sql.AsError(c.session.Screen(err), code), source))
}

func errorResponse(severity string, e *sql.Error, source string) *pgproto3.ErrorResponse {
	r := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.Code),
		Message: sendable(e.Message), Detail: sendable(e.Detail), Hint: sendable(e.Hint), Where: sendable(e.Context),
		ConstraintName: sendable(e.Constraint), Routine: e.Routine,
	}
	if before := int(e.Pos) - 1; before >= 0 && before <= len(source) && source != "" {
		r.Position = int32(utf8.RuneCountInString(source[:before]) + 1)
	}
	return r
}

// sendNotices sends each notice once, however often its result is resumed.
func (c *conn) sendNotices(notices *[]engine.Notice) {
	for _, n := range *notices {
		c.send((*pgproto3.NoticeResponse)(errorResponse(n.Severity, &sql.Error{Code: n.Code, Message: n.Message}, "")))
	}
	*notices = nil
}

// sendable replaces what a message may quote of a bad value, but a string of the protocol cannot hold.
func sendable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
