package source

import (
	"maps"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/window"
)

// Seek returns a bookmark with some partitions at other positions. Their records are counted
// on from where they were, and no watermark goes back.
func (s *Source) Seek(bookmark []byte, positions map[string]connector.Position) ([]byte, error) {
	l, aliases := s.newLedger(), s.Aliases()
	if err := l.restore(bookmark); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(positions)) {
		stored := aliases.stored(name)
		if s.IsLog() {
			s.reporter.forget(stored)
		}
		i := slices.IndexFunc(l.accounts, func(a account) bool { return a.Name == stored })
		if i < 0 {
			i, l.accounts = len(l.accounts), append(l.accounts, account{Partition: connector.Partition{Name: stored}})
			l.tracker.Grow(len(l.accounts))
		}
		a := &l.accounts[i]
		a.from, a.read, a.ended = place{start: positions[name], records: a.records}, 0, false
		l.tracker.ReopenPartition(i)
	}
	return l.bookmark(), nil
}

// Advance returns a bookmark in which no watermark is below the given one.
func (s *Source) Advance(bookmark []byte, watermark int64) ([]byte, error) {
	l := s.newLedger()
	if err := l.restore(bookmark); err != nil {
		return nil, err
	}
	l.tracker.Raise(watermark)
	l.tracker.AdvanceTo(watermark, window.Beginning)
	return l.bookmark(), nil
}
