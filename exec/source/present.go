package source

import (
	"context"
	"errors"
	"io"

	"github.com/streamsql/streamsql/sql"
)

// End says how long each partition was at some moment, in the unit of Size.
type End map[string]int64

// PresentEnd measures a source that is Queryable. Unless that is a log, it fetches what the
// feed has yet to take, and decodes none of it.
func (f *Feed) PresentEnd(ctx context.Context) (End, error) {
	if f.isLog {
		return f.source.Ends(ctx)
	}
	end := End{}
	f.mu.Lock()
	reading := f.ledger.resumption(f.aliases)
	for _, a := range f.ledger.accounts {
		end[f.aliases.current(a.Name)] = a.from.read
	}
	f.mu.Unlock()
	reading.UntilNow = true
	return end, sql.Guard(func() error {
		reader, err := f.setup.connector.Open(ctx, reading)
		if err != nil {
			return err
		}
		defer reader.Close()
		for ctx.Err() == nil {
			chunk, err := reader.Next(ctx, 0)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			end[reader.Partitions()[chunk.Partition].Name] += chunk.Size
		}
		return ctx.Err()
	})
}

// HasReached reports whether all that comes before an end has been taken.
func (f *Feed) HasReached(end End) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ledger.hasReached(end, f.aliases)
}

// HasReached is that of a feed, for the bookmark of a log. One that cannot be read has not.
func (s *Source) HasReached(bookmark []byte, end End) bool {
	l := s.newLedger()
	return l.restore(bookmark) == nil && (l.ended || l.hasReached(end, s.Aliases()))
}

func (l *ledger) hasReached(end End, aliases Aliases) bool {
	left := 0
	for _, size := range end {
		if size > 0 {
			left++
		}
	}
	for _, a := range l.accounts {
		if size := end[aliases.current(a.Name)]; size > 0 && (a.ended || a.read >= size) {
			left--
		}
	}
	return left <= 0
}
