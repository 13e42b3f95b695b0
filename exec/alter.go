package exec

import (
	"context"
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
