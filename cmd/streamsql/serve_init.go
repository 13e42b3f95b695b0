package main

import (
	"context"
	"errors"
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
		if err := s.ensureAll(ctx, session, statements); err != nil {
			return err
		}
		if session.InTransaction() {
			return sql.Errorf(sql.ActiveSQLTransaction, "%s ends inside a transaction, which is rolled back", s.current.name).WithHint("End it with COMMIT.")
		}
	}
	s.current = script{}
	return s.engine.Start(ctx)
}

// ensureAll runs a transaction again if it loses a race, as it may with the same script on another node.
func (s *service) ensureAll(ctx context.Context, session *engine.Session, statements []sql.Parsed) error {
	const mostTries = 10
	for next, begin, tries := 0, 0, 1; next < len(statements); {
		err := s.ensure(ctx, session, statements[next])
		if e, ok := errors.AsType[*sql.Error](err); ok && e.Code == sql.SerializationFailure && s.node != nil && tries < mostTries {
			session.Rollback()
			next, tries = begin, tries+1
		} else if err != nil {
			return blame(err, statements[next])
		} else if next++; !session.InTransaction() {
			begin, tries = next, 1
		}
	}
	return nil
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
