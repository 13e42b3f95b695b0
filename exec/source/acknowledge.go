package source

import (
	"context"

	"github.com/streamsql/streamsql/connector"
)

// WantsAcknowledgement reports whether to call Acknowledge after checkpoints. The loader of a
// transactional source calls it sooner.
func (s *Source) WantsAcknowledgement() bool {
	c := s.setup.Load().connector
	return implements[connector.Acknowledger](c) && !IsTransactional(c)
}

// Acknowledge tells the connector how far all of some readings have come for good. Calls must
// not overlap.
func (s *Source) Acknowledge(ctx context.Context, bookmarks ...[]byte) error {
	least, readings := map[string]place{}, map[string]int{}
	for _, bookmark := range bookmarks {
		l := s.newLedger()
		if err := l.restore(bookmark); err != nil {
			return err
		}
		for _, a := range l.accounts {
			if known, ok := least[a.Name]; !ok || a.from.read < known.read {
				least[a.Name] = a.from
			}
			readings[a.Name]++
		}
	}
	positions, aliases := map[string]connector.Position{}, s.Aliases()
	for name, at := range least {
		if at.start != "" && readings[name] == len(bookmarks) {
			positions[aliases.current(name)] = at.start
		}
	}
	if len(positions) == 0 || !s.enter() {
		return nil
	}
	defer s.running.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	_, err := optional(s.setup.Load().connector, func(a connector.Acknowledger) error { return a.Acknowledge(ctx, positions) })
	return err
}

// enter has Close wait for running.Done, unless it is too late for that.
func (s *Source) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}
