package exec

import (
	"context"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/sql"
)

// LockWrites holds back all commits to a stream or table until it is unlocked.
func (s *Store) LockWrites(ctx context.Context) (unlock func(), err error) {
	select {
	case s.writing <- struct{}{}:
		return func() { <-s.writing }, nil
	case <-LockTimeout(ctx):
		return nil, ErrLockTimeout
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// AddColumn widens a store whose writes are locked, once that is sure to be done again after
// a crash. Writes that are still queued stay as they are: only flows that were there before
// take them, and those do not read the column.
func (p *Pipeline) AddColumn(s *Store, t sql.Type, fill result.Fill) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.version, s.former = s.version.Widen(t, fill), nil
}
