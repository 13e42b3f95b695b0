// Package generator is a source of made-up events, for trying things out and for load tests.
//
// Every value is a function of the options and of the row's number, so all readings agree and
// nothing has to be stored.
package generator

import (
	"cmp"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Connector returns the connector named "generator". Every database has it.
func Connector() connector.Connector {
	return connector.Connector{Name: "generator", NewSource: newSource}
}

// source makes the rows of one stream.
type source struct {
	schema  *arrow.Schema
	columns []column
	timeline
	// events is how many there are in all, or 0 if they never end.
	events int64
	// share says which of the events are rows of this stream.
	share share
	clock func() time.Time
}

// column makes the values of some rows, from the one with a given number on.
type column func(first int64, rows int) *vector.Vector

const (
	maxRate = 100_000_000
	// maxKeys keeps every key exact as a float.
	maxKeys = 1 << 40
	// maxSpan keeps every time within what a timestamp can hold.
	maxSpan = 100 * 365 * value.Day
)

func newSource(c connector.SourceConfig) (connector.Source, error) {
	o := c.Options
	s := &source{schema: c.Schema, events: int64(o.Int("rows", 0, 1, math.MaxInt)), share: share{of: 1, rows: 1}, clock: c.Clock}
	s.timeline = timeline{rate: int64(o.Int("rate", 1000, 1, maxRate)), dice: dice(o.Int("seed", 0, 0, math.MaxInt))}
	if text, given := o.Lookup("disorder"); given {
		var ok bool
		if s.disorder, ok = value.ParseDuration(text); !ok || s.disorder < 0 || s.disorder > maxSpan {
			o.Refuse("disorder", "It must be a length of time with a unit, such as '3 seconds'.")
		}
	}
	if s.events/s.rate > maxSpan/value.Second {
		o.Refuse("rows", "At this rate they would take more than 100 years.")
	}
	s.readStart(c)
	columnOf := s.freeColumns(o)
	if stream := o.OneOf("nexmark", "", "person", "auction", "bid"); stream != "" {
		s.share, columnOf = s.nexmarkColumns(stream)
	}
	for i, field := range c.Schema.Fields() {
		t, err := vector.TypeOf(field)
		if err != nil || o.Err() != nil {
			return nil, cmp.Or(o.Err(), err)
		}
		made, err := offsetColumn(field.Name, t, c.Metadata[i])
		if c.Metadata[i] == "" {
			made, err = columnOf(field.Name, t)
		}
		if err != nil {
			return nil, err
		}
		s.columns = append(s.columns, made)
	}
	return s, o.Err()
}

// readStart lets events that end do so when the stream was made, so that none is in the future.
func (s *source) readStart(c connector.SourceConfig) {
	text, given := c.Options.Lookup("start")
	if !given {
		s.start = c.Created.UnixMicro() - s.timeOf(s.events)
		return
	}
	zone, err := value.LoadZone(c.TimeZone)
	if err == nil {
		s.start, err = value.ParseTimestampTZ([]byte(text), value.NewZone(zone))
	}
	if away := s.start - c.Created.UnixMicro(); err != nil || s.start == math.MinInt64 || away < -maxSpan || away > maxSpan {
		c.Options.Refuse("start", "It must be a timestamp, such as '2025-01-31 09:00', within 100 years of today.")
	}
}

func offsetColumn(name string, t sql.Type, key string) (column, error) {
	switch {
	case key != "offset":
		return nil, sql.Errorf(sql.InvalidParameterValue, "a generator has no metadata %q", key).WithDetail(`The only key is "offset".`)
	case t.Kind != sql.BigInt:
		return nil, sql.Errorf(sql.DatatypeMismatch, "column %q must be of type bigint to hold the metadata %q", name, key)
	}
	return integers(t, func(row int64) int64 { return row }), nil
}

// Bounded implements connector.Source.
func (s *source) Bounded() bool { return s.events > 0 }

// Queryable implements connector.Queryable.
func (*source) Queryable() bool { return true }

// timeline says when each event happens.
type timeline struct {
	// start and disorder are in microseconds, and rate is in events a second.
	start, disorder, rate int64
	dice                  dice
}

// timeOf returns when an event is due.
func (t timeline) timeOf(event int64) int64 {
	return t.start + event/t.rate*value.Second + event%t.rate*value.Second/t.rate
}

// stampOf returns the time that an event carries.
func (t timeline) stampOf(event int64) int64 {
	return t.timeOf(event) - t.dice.below(event, t.disorder+1)
}

// dueBy returns how many events are due by a time.
func (t timeline) dueBy(now int64) int64 {
	if now < t.start {
		return 0
	}
	passed := now - t.start
	return passed/value.Second*t.rate + passed%value.Second*t.rate/value.Second + 1
}

// share is a run of rows within each so many events.
type share struct{ first, rows, of int64 }

func (s share) eventOf(row int64) int64 { return row/s.rows*s.of + s.first + row%s.rows }

// rowsAmong returns how many of the first so many events are rows.
func (s share) rowsAmong(events int64) int64 {
	return events/s.of*s.rows + min(max(events%s.of-s.first, 0), s.rows)
}
