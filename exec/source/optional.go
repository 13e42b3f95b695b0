package source

import (
	"context"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// Wrapper is a connector's source that stands for another, whose optional methods count.
type Wrapper interface {
	// Unwrap may return nil.
	Unwrap() connector.Source
	// Screen returns what may be shown of an error of the other.
	Screen(error) error
}

// optional calls a method of a source that implements T, and reports whether it does.
func optional[T any](c connector.Source, call func(T) error) (implemented bool, err error) {
	if w, ok := c.(Wrapper); ok {
		implemented, err = optional(w.Unwrap(), call)
		return implemented, w.Screen(err)
	}
	t, ok := c.(T)
	if !ok {
		return false, nil
	}
	return true, sql.Guard(func() error { return call(t) })
}

func implements[T any](c connector.Source) bool {
	implemented, _ := optional(c, func(T) error { return nil })
	return implemented
}

// IsLog reports whether the source's records have offsets.
func (s *Source) IsLog() bool { return IsLog(s.setup.Load().connector) }

// IsLog reports whether a connector's source, or the one that it wraps, is a log.
func IsLog(c connector.Source) bool { return implements[connector.Log](c) }

// Queryable reports whether a Reading can be UntilNow.
func (s *Source) Queryable() (queryable bool) {
	_, _ = optional(s.setup.Load().connector, func(q connector.Queryable) error { // one that panics is not
		queryable = q.Queryable()
		return nil
	})
	return queryable
}

// Ends asks a log how far its partitions go. It returns nil for any other source.
func (s *Source) Ends(ctx context.Context) (end End, err error) {
	_, err = optional(s.setup.Load().connector, func(log connector.Log) (err error) {
		end, err = log.Ends(ctx)
		return err
	})
	return end, err
}

// PositionsAt asks the connector where a place is.
func (s *Source) PositionsAt(ctx context.Context, place string) (positions map[string]connector.Position, err error) {
	seekable, err := optional(s.setup.Load().connector, func(c connector.Seekable) (err error) {
		positions, err = c.PositionsAt(ctx, place)
		return err
	})
	if !seekable {
		return nil, sql.Unsupported(0, "SEEK with this connector")
	}
	return positions, err
}

// Gauges asks a connector.Gauged source about some partitions. It returns nil for any other.
func (s *Source) Gauges(ctx context.Context, partitions []PartitionStatus) (gauges map[string]connector.Gauge, err error) {
	_, err = optional(s.setup.Load().connector, func(g connector.Gauged) (err error) {
		at := map[string]connector.Position{}
		for _, p := range partitions {
			at[p.Name] = p.at
		}
		gauges, err = g.Gauges(ctx, at)
		return err
	})
	return gauges, err
}

// IsGauged reports whether the source's offsets are not for users.
func (s *Source) IsGauged() bool { return implements[connector.Gauged](s.setup.Load().connector) }

// Drop has a source that is closed remove what it keeps in the outside system.
func (s *Source) Drop(ctx context.Context) error {
	_, err := optional(s.setup.Load().connector, func(d connector.Dropper) error { return d.Drop(ctx) })
	return err
}
