package engine

import "context"

// TransactionStatus is the protocol's letter for the state of a session.
type TransactionStatus = byte

// Status returns 'I' outside a transaction, 'T' in one, and 'E' in one that has failed.
func (s *Session) Status() TransactionStatus {
	switch b := s.block.Load(); {
	case b == nil:
		return 'I'
	case b.failed.Load():
		return 'E'
	}
	return 'T'
}

// Group says that more statements may follow the next one before Sync, so that their writes
// are to succeed or fail together.
func (*Session) Group() {}

// Sync ends what a client has sent at once. Outside BEGIN it commits the group's writes, or
// after Fail undoes them, closes the portals, and starts the sources of what was created.
func (s *Session) Sync(ctx context.Context) error { return s.engine.Start(ctx) }
