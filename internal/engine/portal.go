package engine

import (
	"context"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Portal is a prepared statement with its parameters, whose rows can be taken a few at a time.
type Portal struct {
	*Prepared
	// Formats has the protocol's code for each column, one for all, or none for text.
	Formats []int16

	session *Session
	params  []*vector.Vector
	result  *Result
	rest    *vector.Batch
}

// Bind makes a portal, which lasts until its transaction ends. One without a name replaces the last.
func (s *Session) Bind(name string, p *Prepared, params []*vector.Vector) (*Portal, error) {
	if s.portals == nil {
		s.portals = map[string]*Portal{}
	}
	s.ClosePortal(name)
	s.portals[name] = &Portal{Prepared: p, session: s, params: params}
	return s.portals[name], nil
}

// Portal finds a portal or a cursor.
func (s *Session) Portal(name string) (*Portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, sql.Errorf(sql.InvalidCursorName, "portal %q does not exist", name)
}

// ClosePortal frees a portal, if there is one of the name.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil && p.result != nil && p.result.Rows != nil {
		p.result.Rows.Close()
	}
	delete(s.portals, name)
}

// Open runs the statement unless it has been run. The result's rows are to be read with Next.
func (p *Portal) Open(ctx context.Context) (_ *Result, err error) {
	if p.result == nil {
		p.result, err = p.session.Run(ctx, p.Prepared, p.params)
	}
	return p.result, err
}

// Next is Rows.Next for at most a number of rows.
func (p *Portal) Next(ctx context.Context, most int) (b *vector.Batch, err error) {
	if b, p.rest = p.rest, nil; b == nil {
		if b, err = p.result.Rows.Next(ctx); err != nil {
			return nil, err
		}
	}
	if b.Len > most {
		b, p.rest = b.Slice(0, most), b.Slice(most, b.Len)
	}
	return b, nil
}

// Keep stores a prepared statement under a name. One without a name replaces the last.
func (s *Session) Keep(name string, p *Prepared) error {
	if s.prepared == nil {
		s.prepared = map[string]*Prepared{}
	}
	s.prepared[name] = p
	return nil
}

// Kept finds a prepared statement.
func (s *Session) Kept(name string) (*Prepared, error) {
	if p := s.prepared[name]; p != nil {
		return p, nil
	}
	return nil, sql.Errorf(sql.InvalidSQLStatementName, "prepared statement %q does not exist", name)
}

// Forget undoes Keep, if there is a statement of the name.
func (s *Session) Forget(name string) { delete(s.prepared, name) }
