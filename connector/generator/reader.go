package generator

import (
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

const (
	partition = "0"
	chunkRows = 4096
	// pause is how long a reader that has caught up waits before it asks the clock again.
	pause = 5 * time.Millisecond
)

// reader hands out rows as they fall due. Those of a stream that ends all are.
type reader struct {
	*source
	wanted []int
	picked *arrow.Schema
	// next is the number of the next row, and end that of the first that is not to come.
	next, end       int64
	caughtUp, ended bool
}

// Open implements connector.Source.
func (s *source) Open(_ context.Context, reading connector.Reading) (connector.Reader, error) {
	r := &reader{source: s, wanted: reading.Columns, end: math.MaxInt64}
	if s.Bounded() || reading.UntilNow {
		r.end = s.due()
	}
	if from := reading.From[partition]; from != "" {
		var err error
		if r.next, err = strconv.ParseInt(string(from), 10, 64); err != nil {
			return nil, fmt.Errorf("%q is not a position in a generator", from)
		}
	}
	fields := make([]arrow.Field, len(r.wanted))
	for i, column := range r.wanted {
		fields[i] = s.schema.Field(column)
	}
	r.picked = arrow.NewSchema(fields, nil)
	return r, nil
}

// due returns how many rows there are by now.
func (s *source) due() int64 {
	if s.Bounded() {
		return s.share.rowsAmong(s.events)
	}
	return s.share.rowsAmong(s.dueBy(s.clock().UnixMicro()))
}

// PositionsAt implements connector.Seekable.
func (s *source) PositionsAt(_ context.Context, place string) (map[string]connector.Position, error) {
	row, known := map[string]int64{"earliest": 0, "latest": s.due()}[place]
	if !known {
		return nil, sql.Errorf(sql.InvalidParameterValue, "a generator has no place %q", place).WithHint("Use 'earliest' or 'latest'.")
	}
	return map[string]connector.Position{partition: positionOf(row)}, nil
}

func positionOf(row int64) connector.Position { return connector.Position(strconv.FormatInt(row, 10)) }

func (r *reader) Partitions() []connector.Partition {
	if r.Bounded() {
		return []connector.Partition{{Name: partition, Size: r.end}}
	}
	return []connector.Partition{{Name: partition}}
}

func (*reader) FixedPartitions() bool { return true }

func (r *reader) Next(ctx context.Context, _ int) (connector.Chunk, error) {
	if r.ended {
		return connector.Chunk{}, io.EOF
	}
	due := r.end
	for waits := r.end == math.MaxInt64; waits; waits = due <= r.next && r.caughtUp {
		if r.caughtUp {
			if !park.For(ctx, pause) {
				return connector.Chunk{}, ctx.Err()
			}
		}
		due = r.due()
	}
	first, rows := r.next, min(max(due-r.next, 0), chunkRows)
	r.next += rows
	r.caughtUp, r.ended = r.next >= due, r.next >= r.end
	const valueBytes = 8 // about, and there is no text to measure
	return connector.Chunk{
		Start: positionOf(first), Size: rows, Bytes: rows * valueBytes * int64(max(1, len(r.wanted))), CaughtUp: r.caughtUp, Last: r.ended,
		Decode: func() (connector.Records, error) { return r.records(first, int(rows)), nil },
	}, nil
}

func (r *reader) records(first int64, rows int) connector.Records {
	columns := make([]arrow.Array, len(r.wanted))
	for i, column := range r.wanted {
		columns[i] = r.columns[column](first, rows).Arrow()
	}
	return connector.Records{
		Batch:  array.NewRecordBatch(r.picked, columns, int64(rows)),
		Locate: func(row int) (string, []byte) { return "offset " + string(positionOf(first+int64(row))), nil },
	}
}

func (*reader) Close() error { return nil }
