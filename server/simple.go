package server

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/sql"
)

// query runs a message of the simple protocol as one implicit transaction. A syntax error in
// any of its statements keeps all from running.
func (c *conn) query(source string) error {
	c.session.Forget("")
	c.session.ClosePortal("")
	statements, err := c.parse(source)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
		return c.sync()
	}
	for i, parsed := range statements {
		last := i == len(statements)-1
		if !last {
			c.group()
		}
		ctx, done := c.attend(parsed.Text)
		tag, err := c.run(ctx, parsed)
		// The last tag says that all has been committed.
		if err = done(err); err == nil && last {
			err = c.sync()
		}
		if err != nil {
			return err
		}
		c.complete(tag)
		if err := c.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// run sends all of a statement's answer but its tag.
func (c *conn) run(ctx context.Context, parsed sql.Parsed) (tag string, err error) {
	result, err := c.session.Execute(ctx, parsed, nil)
	if err != nil {
		return "", err
	}
	if result.Rows != nil {
		defer result.Rows.Close()
	}
	c.sendNotices(&result.Notices)
	c.expendable.Store(result.Endless)
	defer c.expendable.Store(false)
	if copied, err := c.copy(ctx, result); copied || result.Rows == nil {
		return result.Tag(0), err
	}
	var formats []pgformat.Format
	if result.Binary {
		formats = []pgformat.Format{pgformat.Binary}
	}
	if err := c.describeRows(result.Columns, formats); err != nil {
		return "", err
	}
	sent, err := c.sendAll(ctx, result, formats)
	return result.Tag(sent), err
}

// parse reads all the statements of a message.
func (c *conn) parse(source string) (statements []sql.Parsed, _ error) {
	const hint = "Send large values as parameters, and many rows with COPY."
	if len(source) > maxQueryBytes {
		return nil, sql.Errorf(sql.ProgramLimitExceeded, "a query of %d bytes is too long", len(source)).
			WithDetail("The SQL of one message can have %d MiB.", maxQueryBytes>>20).WithHint(hint)
	}
	if sql.HasMoreTokens(source, maxQueryTokens) {
		return nil, sql.Errorf(sql.StatementTooComplex, "the query has too many tokens").
			WithDetail("The SQL of one message can have %d names, constants and signs.", maxQueryTokens).WithHint(hint)
	}
	for parsed, err := range sql.Statements(source) {
		if err = cmp.Or(err, c.ctx.Err()); err != nil {
			return nil, err
		}
		statements = append(statements, parsed)
	}
	return statements, nil
}
