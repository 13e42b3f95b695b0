package engine

import (
	"cmp"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// maxPortals bounds the portals and cursors with a name that a session has open.
const maxPortals = 1000

// portalSet is portals by name. The mutex of their session's shared guards it.
//
// A session has one for those that end with its transaction, and shares one with its forks for
// the cursors WITH HOLD that have outlived theirs.
type portalSet map[string]*Portal

// closeIf closes and removes some.
func (set portalSet) closeIf(ends func(*Portal) bool) {
	for name, p := range set {
		if ends(p) {
			p.close()
			delete(set, name)
		}
	}
}

func everyPortal(*Portal) bool { return true }

func (set portalSet) remove(name string) bool {
	p := set[name]
	if p != nil {
		p.close()
		delete(set, name)
	}
	return p != nil
}

func (s *Session) newPortal(name string, p *Prepared, params []*vector.Vector) *Portal {
	portal := &Portal{Prepared: p, session: s, name: name, params: params, turn: make(chan struct{}, 1)}
	if name != "" {
		portal.since = time.Now()
	}
	return portal
}

// Bind makes a portal, which lasts until its transaction ends. One without a name replaces the last.
func (s *Session) Bind(name string, p *Prepared, params []*vector.Vector) (*Portal, error) {
	if s.Status() == 'E' && !endsFailure(p.Statement) {
		return nil, errFailedBlock
	}
	portal := s.newPortal(name, s.redescribed(p), params)
	if err := portal.account(); err != nil {
		return nil, err
	}
	return portal, s.addPortal(portal, s.portals)
}

// redescribed gives FETCH and EXECUTE the columns of what their names stand for now.
func (s *Session) redescribed(p *Prepared) *Prepared {
	var columns []planner.Column
	switch statement := p.Statement.(type) {
	case *sql.Fetch:
		columns = s.columnsOfFetch(statement)
	case *sql.Execute:
		if kept, _ := s.Kept(statement.Name.Name); kept != nil {
			columns = kept.Columns
		}
	default:
		return p
	}
	return &Prepared{Parsed: p.Parsed, Params: p.Params, Columns: columns, Source: p.Source, catalog: p.catalog}
}

// endsFailure reports whether a statement may run in a transaction that has failed.
func endsFailure(s sql.Statement) bool {
	back, ok := s.(*sql.EndSavepoint)
	_, ends := s.(*sql.End)
	return s == nil || ends || ok && back.Rollback
}

// addPortal closes a portal that it cannot add.
func (s *Session) addPortal(p *Portal, set portalSet) (err error) {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	switch {
	case p.name == "":
		s.portals.remove("")
	case s.portals[p.name] != nil || s.shared.held[p.name] != nil:
		err = sql.Errorf(sql.DuplicateCursor, "cursor %q already exists", p.name)
	case len(s.portals)+len(s.shared.held) >= maxPortals:
		err = sql.Errorf(sql.ProgramLimitExceeded, "a session can have %d cursors and portals open", maxPortals).WithHint("Close some.")
	}
	if err != nil {
		p.close()
		return err
	}
	s.shared.portalsMade++
	p.serial, set[p.name] = s.shared.portalsMade, p
	return nil
}

// findPortal returns nil if there is none of the name.
func (s *Session) findPortal(name string) *Portal {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	return cmp.Or(s.portals[name], s.shared.held[name])
}

// Portal finds a portal or a cursor.
func (s *Session) Portal(name string) (*Portal, error) {
	if p := s.findPortal(name); p != nil {
		return p, nil
	}
	return nil, sql.Errorf(sql.InvalidCursorName, "portal %q does not exist", name)
}

// ClosePortal frees a portal or a cursor, and reports whether there was one of the name.
func (s *Session) ClosePortal(name string) bool {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	return s.portals.remove(name) || s.shared.held.remove(name)
}

// closePortals follows the end of a transaction.
func (s *Session) closePortals() { s.closePortalsAfter(0) }

// portalsSoFar returns a mark for closePortalsAfter.
func (s *Session) portalsSoFar() uint64 {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	return s.shared.portalsMade
}

// closePortalsAfter closes the transaction's portals that were made after a mark.
func (s *Session) closePortalsAfter(mark uint64) {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	s.portals.closeIf(func(p *Portal) bool { return p.serial > mark })
}

// closeAllPortals also closes the cursors WITH HOLD, but not the portal that is running.
func (s *Session) closeAllPortals() {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	s.portals.closeIf(func(p *Portal) bool { return !p.opening })
	s.shared.held.closeIf(everyPortal)
}

// holdCursors follows a commit, which the cursors WITH HOLD outlive.
func (s *Session) holdCursors() {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	for name, p := range s.portals {
		if p.hold {
			s.shared.held.remove(name) // a fork may have taken the name meanwhile
			s.shared.held[name] = p
			delete(s.portals, name)
		}
	}
}

// allowance is the memory of a session's portals and prepared statements.
type allowance struct {
	mu       sync.Mutex
	bytes    int64
	reserved *exec.Reservation
}

// grow leaves the allowance as it was if it fails.
func (a *allowance) grow(bytes int64) error {
	if bytes == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.reserved.Resize(a.bytes + bytes); err != nil && bytes > 0 {
		_ = a.reserved.Resize(a.bytes) // or else the next change tries again
		return sql.Errorf(sql.OutOfMemory, "the session's cursors and prepared statements need more memory than the limit leaves them").
			WithHint("Raise the limit, or free some with CLOSE or DEALLOCATE.")
	}
	a.bytes += bytes
	return nil
}

func (a *allowance) shrink(bytes int64) { _ = a.grow(-bytes) } // that cannot fail
