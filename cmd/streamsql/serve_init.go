package main

import (
	"context"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// initialize runs the scripts, and then starts the sources.
func (s *service) initialize(ctx context.Context) error {
	session := s.engine.NewSession()
	defer session.Close()
	for _, s.current = range s.scripts {
		for parsed, err := range sql.Statements(s.current.text) {
			if err != nil {
				return err
			}
			result, err := session.Execute(ctx, parsed, nil)
			if err == nil && result.Rows != nil {
				err = engine.Discard(ctx, result.Rows)
			}
			if err != nil {
				return blame(err, parsed)
			}
		}
	}
	s.current = script{}
	return s.engine.Start(ctx)
}
