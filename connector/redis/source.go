package redis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// source is a stream to read. It is its one partition.
type source struct {
	server
	*decoder
	stream string
	// start is the option, and memo is in memoFormat.
	start, memo string
	zone        *time.Location
	notice      func(string)
}

const placeForms = "Use 'earliest', 'latest', a timestamp such as '2025-01-31 09:00', or the id of the first entry to read, such as '1738314000000-0'."

func newSource(config connector.SourceConfig) (_ connector.Source, err error) {
	o := config.Options
	s := &source{server: readServer(o), stream: o.Required("stream"), start: o.String("start", "earliest"), memo: config.Memo, notice: config.Notice}
	if s.zone, err = value.LoadZone(config.TimeZone); err != nil {
		return nil, err
	}
	if _, ok := s.parsePlace(s.start); !ok {
		o.Refuse("start", placeForms)
	}
	s.decoder, err = newDecoder(config, s.stream)
	return s, cmp.Or(o.Err(), err)
}

// latest stands for the end of the stream.
var latest = entryID{math.MaxUint64, math.MaxUint64}

// parsePlace returns the id after which to read.
func (s *source) parsePlace(text string) (after entryID, ok bool) {
	switch text = strings.TrimSpace(text); strings.ToLower(text) {
	case "earliest", "0", "-":
		return entryID{}, true
	case "latest", "$":
		return latest, true
	}
	if id, ok := parseID([]byte(text)); ok {
		return id.previous(), true
	}
	micros, err := value.ParseTimestampTZ([]byte(text), value.NewZone(s.zone))
	return entryID{millis: uint64(max(micros, 0)+999) / 1000}.previous(), err == nil && micros != math.MaxInt64
}

// locate returns the position after an id, or none for the stream's start. Only counting tells its rank.
func (s *source) locate(ctx context.Context, c *client, after entryID) (connector.Position, error) {
	if after == (entryID{}) {
		return "", nil
	}
	for at := (position{}); ; {
		const count = 1000
		p, err := c.fetch(ctx, s.stream, at.id, count, false)
		if err != nil {
			return "", err
		}
		if !p.last.isAfter(after) {
			return p.end().encode(), nil
		}
		if p.first.isAfter(at.id) || p.length == 0 {
			at.rank = p.removed()
		}
		for _, e := range p.entries {
			if e.id.isAfter(after) {
				break
			}
			at = position{e.id, at.rank + 1}
		}
		if len(p.entries) < count || at.id != p.entries[count-1].id {
			return position{after, at.rank}.encode(), nil
		}
	}
}

// Bounded implements connector.Source.
func (*source) Bounded() bool { return false }

// Queryable implements connector.Queryable.
func (*source) Queryable() bool { return true }

// Verify implements connector.Verifier.
func (s *source) Verify(ctx context.Context) (string, error) {
	stream, start, _ := s.recall()
	if s.memo != "" && stream != s.stream {
		return "", sql.Errorf(sql.FeatureNotSupported, `option "stream" cannot be changed in place`).
			WithDetail("The stored position is in stream %q.", stream).WithHint("Create another stream or table for the new one.")
	}
	c := s.connect()
	defer c.close()
	if err := c.check(ctx); err != nil {
		return "", err
	}
	if err := s.verify(ctx); err != nil {
		return "", err
	}
	if err := s.advise(ctx, c); err != nil || s.memo != "" && start == s.start {
		return s.memo, err
	}
	after, _ := s.parsePlace(s.start)
	at, err := s.locate(ctx, c, after)
	return fmt.Sprintf(memoFormat, s.stream, s.start, at), err
}

// memoFormat is a stored format: the stream, the option start, and the position that that came to.
const memoFormat = "%q %q %q"

func (s *source) recall() (stream, start string, at connector.Position) {
	_, _ = fmt.Sscanf(s.memo, memoFormat, &stream, &start, &at) // there may be none yet
	return stream, start, at
}

// state returns a page without entries.
func (s *source) state(ctx context.Context) (*page, error) {
	c := s.connect()
	defer c.close()
	return c.emptyPage(ctx, s.stream)
}

// Ends implements connector.Log.
func (s *source) Ends(ctx context.Context) (map[string]int64, error) {
	p, err := s.state(ctx)
	if err != nil {
		return nil, err
	}
	return map[string]int64{s.stream: p.last.offset()}, nil
}

// Gauges implements connector.Gauged. The lag is in entries.
func (s *source) Gauges(ctx context.Context, positions map[string]connector.Position) (map[string]connector.Gauge, error) {
	p, err := s.state(ctx)
	if err != nil {
		return nil, err
	}
	at, _ := parsePosition(positions[s.stream]) // with none, all is yet to be read
	return map[string]connector.Gauge{s.stream: {Position: at.id.String(), Lag: min(p.added-at.rank, p.length), RetainedBytes: -1}}, nil
}

// PositionsAt implements connector.Seekable.
func (s *source) PositionsAt(ctx context.Context, place string) (map[string]connector.Position, error) {
	after, ok := s.parsePlace(place)
	if !ok {
		return nil, sql.Errorf(sql.InvalidParameterValue, "invalid place in a Redis stream: %q", place).WithHint(placeForms)
	}
	c := s.connect()
	defer c.close()
	at, err := s.locate(ctx, c, after)
	return map[string]connector.Position{s.stream: cmp.Or(at, oldest)}, err
}
