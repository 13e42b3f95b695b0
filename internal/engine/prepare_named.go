package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// maxKept bounds the prepared statements with a name that a session has.
const maxKept = 10_000

// keptStatement is a prepared statement under a name. A rollback does not take it away.
type keptStatement struct {
	*Prepared
	since time.Time
	// declaration is the text of its PREPARE, or empty if it came by the protocol.
	declaration string
	charged     int64
}

// statementBytes estimates the memory of a statement's syntax tree.
func statementBytes(p *Prepared) int64 {
	const overhead, perByte, perParam = 1 << 10, 16, 64
	return int64(overhead + perByte*len(p.Text) + len(p.Source) + perParam*len(p.Params))
}

// Keep stores a prepared statement under a name. One without a name replaces the last.
func (s *Session) Keep(name string, p *Prepared) error {
	return s.keep(name, keptStatement{Prepared: p})
}

func (s *Session) keep(name string, k keptStatement) error {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	kept := s.shared.kept
	if name != "" {
		if kept[name].Prepared != nil {
			return sql.Errorf(sql.DuplicatePreparedStatement, "prepared statement %q already exists", name)
		}
		if unnamed := kept[""].Prepared != nil; len(kept) > maxKept || len(kept) == maxKept && !unnamed {
			return sql.Errorf(sql.ProgramLimitExceeded, "a session can have %d prepared statements", maxKept).WithHint("Deallocate some.")
		}
		k.since, k.charged = time.Now(), statementBytes(k.Prepared)+int64(len(name))
		if err := s.shared.memory.grow(k.charged); err != nil {
			return err
		}
	}
	kept[name] = k
	return nil
}

// Kept finds a prepared statement.
func (s *Session) Kept(name string) (*Prepared, error) {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	if p := s.shared.kept[name].Prepared; p != nil {
		return p, nil
	}
	return nil, missingStatement(name)
}

func missingStatement(name string) *sql.Error {
	if name == "" {
		return sql.Errorf(sql.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return sql.Errorf(sql.InvalidSQLStatementName, "prepared statement %q does not exist", name)
}

// Forget undoes Keep, and reports whether there was a statement of the name. Its portals go on.
func (s *Session) Forget(name string) bool {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	return s.shared.forget(name)
}

// forget needs the mutex.
func (s *shared) forget(name string) bool {
	k, ok := s.kept[name]
	s.memory.shrink(k.charged)
	delete(s.kept, name)
	return ok
}

// forgetAll forgets those with a name.
func (s *Session) forgetAll() {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	for name := range s.shared.kept {
		if name != "" {
			s.shared.forget(name)
		}
	}
}

// prepareNamed runs PREPARE.
func (st *statement) prepareNamed(ctx context.Context, s *sql.Prepare) error {
	p, err := st.prepareStatement(ctx, s.Body, s.Types)
	if err != nil {
		return err
	}
	return sql.ErrorAt(st.keep(s.Name.Name, keptStatement{Prepared: p, declaration: st.text}), s.Name.Pos)
}

func (st *statement) deallocate(s *sql.Deallocate) error {
	if s.Name.Name == "" {
		st.forgetAll()
	} else if !st.Forget(s.Name.Name) {
		return missingStatement(s.Name.Name).At(s.Name.Pos)
	}
	return nil
}

// bindArguments returns the statement that EXECUTE names, and the values of its parameters.
func (st *statement) bindArguments(s *sql.Execute) (*Prepared, []*vector.Vector, error) {
	p, err := st.Kept(s.Name.Name)
	if err != nil {
		return nil, nil, sql.ErrorAt(err, s.Name.Pos)
	}
	if len(s.Args) != len(p.Params) {
		return nil, nil, sql.Errorf(sql.SyntaxError, "wrong number of parameters for prepared statement %q", s.Name.Name).
			WithDetail("Expected %d parameters but got %d.", len(p.Params), len(s.Args)).At(s.Name.Pos)
	}
	params := make([]*vector.Vector, len(s.Args))
	for i, arg := range s.Args {
		if params[i], err = st.Constant(arg, p.Params[i], "EXECUTE"); err != nil {
			return nil, nil, err
		}
	}
	return p, params, nil
}

// columnsOfExecute returns nil for a statement that is not there yet, as PostgreSQL does.
func (st *statement) columnsOfExecute(s *sql.Execute) ([]planner.Column, error) {
	if p, _ := st.Kept(s.Name.Name); p == nil {
		return nil, nil
	}
	p, _, err := st.bindArguments(s)
	if err != nil {
		return nil, err
	}
	return p.Columns, nil
}

// executeNamed runs EXECUTE.
func (st *statement) executeNamed(ctx context.Context, s *sql.Execute) (*Result, error) {
	p, params, err := st.bindArguments(s)
	if err != nil || p.Statement == nil {
		return nil, err
	}
	return st.runWithin(ctx, p, params)
}

// explainNamed runs EXPLAIN EXECUTE.
func (st *statement) explainNamed(ctx context.Context, s *sql.Execute, analyze bool) (lines []string, _ error) {
	p, params, err := st.bindArguments(s)
	if err != nil {
		return nil, err
	}
	if _, ok := p.Statement.(*sql.Query); !ok {
		return nil, sql.Unsupported(s.Pos, "EXPLAIN of this statement")
	}
	err = st.within(p, params, func() error {
		lines, err = st.explanation(ctx, &sql.Explain{Analyze: analyze, Statement: p.Statement})
		return err
	})
	return lines, err
}

// runWithin runs a prepared statement as a part of this one.
func (st *statement) runWithin(ctx context.Context, p *Prepared, params []*vector.Vector) (r *Result, err error) {
	err = st.within(p, params, func() error {
		r, err = st.runPrepared(ctx, p)
		return err
	})
	if err != nil {
		return nil, err
	}
	r = cmp.Or(r, &Result{})
	r.Command, r.Zone = cmp.Or(r.Command, sql.Command(p.Statement)), st.Context.Zone
	return r, nil
}

// maxWithin ends the run of statements that the protocol has prepared to execute each other.
const maxWithin = 16

// within calls f while the statement has the text and the parameters of another.
func (st *statement) within(p *Prepared, params []*vector.Vector, f func() error) error {
	if st.depth == maxWithin {
		return sql.Errorf(sql.StatementTooComplex, "prepared statements execute each other more than %d levels deep", maxWithin)
	}
	defer func(text string, params []*vector.Vector, usesParams bool) {
		st.text, st.Params, st.usesParams, st.depth = text, params, usesParams, st.depth-1
	}(st.text, st.Params, st.usesParams)
	st.text, st.Params, st.usesParams, st.depth = p.Text, params, p.Parsed.Params > 0, st.depth+1
	err := f()
	if e, ok := errors.AsType[*sql.Error](err); ok && e.Pos != 0 {
		return e.At(0) // it is a place in another text
	}
	return err
}
