package main

import (
	"context"
	"strings"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// initialize runs the scripts, and then starts the sources.
func (s *service) initialize(ctx context.Context) error {
	session := s.engine.NewSession()
	defer session.Close()
	for _, s.current = range s.scripts {
		// A syntax error is found before anything is changed.
		var statements []sql.Parsed
		for parsed, err := range sql.Statements(s.current.text) {
			if err != nil {
				return err
			}
			statements = append(statements, parsed)
		}
		for _, parsed := range statements {
			if err := s.ensure(ctx, session, parsed); err != nil {
				return blame(err, parsed)
			}
		}
		if session.InTransaction() {
			return sql.Errorf(sql.ActiveSQLTransaction, "%s ends inside a transaction, which is rolled back", s.current.name).WithHint("End it with COMMIT.")
		}
	}
	s.current = script{}
	return s.engine.Start(ctx)
}

func (s *service) ensure(ctx context.Context, session *engine.Session, parsed sql.Parsed) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	result, err := session.Ensure(ctx, parsed)
	if err != nil {
		return err
	}
	for _, notice := range result.Notices {
		text := notice.Message
		if notice.MayQuote || result.Rows != nil { // a query's may say why a view has failed
			text = "left out, since it may quote a record"
		}
		line := 1 + strings.Count(s.current.text[:parsed.Statement.Position()], "\n")
		s.log.Info("a statement has given a notice", "file", s.current.name, "line", line, "notice", text)
	}
	switch {
	case result.Rows == nil:
		return nil
	case result.Endless:
		result.Rows.Close()
		return sql.Unsupported(0, "EMIT CHANGES in a script that runs at the start")
	}
	return engine.Discard(ctx, result.Rows)
}
