package exec

import (
	"context"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// ErrLockTimeout ends a wait for a lock that has outlasted LockTimeout.
var ErrLockTimeout = sql.Errorf(sql.LockNotAvailable, "canceling statement due to lock timeout")

type lockTimeoutKey struct{}

// WithLockTimeout returns a context that limits each wait for a lock, unless the timeout is 0.
func WithLockTimeout(ctx context.Context, timeout time.Duration) context.Context {
	if timeout == 0 {
		return ctx
	}
	return context.WithValue(ctx, lockTimeoutKey{}, timeout)
}

// LockTimeout returns a channel that tells when to give up a wait that starts now, or nil.
func LockTimeout(ctx context.Context) <-chan time.Time {
	if timeout, ok := ctx.Value(lockTimeoutKey{}).(time.Duration); ok {
		return time.After(timeout)
	}
	return nil
}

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
