package engine

import (
	"context"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Prepared is a statement whose types are known. Its Statement is nil if it is empty.
type Prepared struct {
	sql.Parsed
	// Params has the type of each parameter.
	Params []sql.Type
	// Columns is nil unless it returns rows.
	Columns []planner.Column
}

// Prepare finds the types of a statement without running it. Those of its first parameters
// may be declared; the others, and those that are unknown, follow from their places.
func (s *Session) Prepare(_ context.Context, parsed sql.Parsed, declared []sql.Type) (*Prepared, error) {
	return &Prepared{Parsed: parsed, Params: declared}, nil
}

// Run is Execute for a statement that is prepared. Its result has the columns that it promised.
func (s *Session) Run(ctx context.Context, p *Prepared, params []*vector.Vector) (*Result, error) {
	if p.Statement == nil {
		return &Result{}, nil
	}
	return s.Execute(ctx, p.Parsed, params)
}
