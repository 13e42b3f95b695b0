package streamsql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var tinySteps = exec.Tuning{Workers: 2, VectorRows: 8, StepRows: 5, MinSample: 1}

func TestStuckSinkHoldsUpOnlyItsInput(t *testing.T) {
	db := (&recorder{gate: make(chan struct{})}).open(t)
	mustExec(t, db, `CREATE STREAM s (pad TEXT); CREATE SINK out WITH (connector = 'recorder') AS SELECT * FROM s`)
	for range 12 {
		mustExec(t, db, `INSERT INTO s VALUES (repeat('x', 4000000))`)
	}
	mustExec(t, db, `
		CREATE VIEW behind AS SELECT count(*) FROM s;
		CREATE STREAM other (n INT); CREATE VIEW beside AS SELECT count(*) FROM other; INSERT INTO other VALUES (1)`)
	expectRows(t, db, `SELECT * FROM beside`, "1")
	mustExec(t, db, `DROP SINK out`)
	expectRows(t, db, `SELECT * FROM behind`, "12")
}

func TestHistoryIsExactlyWhatCameBefore(t *testing.T) {
	r := &recorder{}
	db := openTest(t, engine.Config{Tuning: tinySteps, Connectors: []connector.Connector{r.connector()}})
	mustExec(t, db, `
		CREATE STREAM s (n INT); INSERT INTO s VALUES (0)`+strings.Repeat(", (0)", 4999)+`;
		CREATE VIEW a AS SELECT n FROM s; CREATE VIEW b AS SELECT n FROM a; INSERT INTO s VALUES (0);
		CREATE SINK out WITH (connector = 'recorder', snapshot = false) AS SELECT n FROM b`)
	f := follow(t, db, `SELECT count(*) FROM b`)
	mustExec(t, db, `INSERT INTO s VALUES (1)`)
	first, err := f.sub.Next(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if f.apply(t, first.Inserted, 1); !first.Snapshot || f.rows["5001"] != 1 {
		t.Errorf("the snapshot is %v", f.rows)
	}
	// Close waits for what a sink is owed.
	if err := db.Close(); err != nil || strings.Join(r.rows(), ",") != "+1 1" {
		t.Errorf("the sink got %d rows: %v", len(r.rows()), err)
	}
}

func TestProcessingTimeIsThatOfTheWrite(t *testing.T) {
	var millis atomic.Int64
	db := openTest(t, engine.Config{Tuning: tinySteps, Clock: func() time.Time { return time.UnixMilli(millis.Load()) }})
	mustExec(t, db, `
		CREATE STREAM s (n INT); CREATE VIEW through AS SELECT n FROM s;
		CREATE VIEW v AS SELECT count(*) FROM TUMBLE(through, proctime(), INTERVAL '1 millisecond') GROUP BY window_end; FLUSH`)
	for _, rows := range []int{3000, 1, 2} {
		mustExec(t, db, `INSERT INTO s VALUES (0)`+strings.Repeat(", (0)", rows-1))
		millis.Add(1)
	}
	expectRows(t, db, `SELECT * FROM v`, "3000", "1", "2")
}

// scripted is an unbounded source of one TIMESTAMP column in two partitions. It
// gives its chunks, and then its error or nothing.
type scripted struct {
	chunks []connector.Chunk
	err    error
}

func (s *scripted) open(t *testing.T, clock func() time.Time) *DB {
	source := connector.Connector{Name: "scripted", NewSource: func(connector.SourceConfig) (connector.Source, error) { return s, nil }}
	return openTest(t, engine.Config{Clock: clock, Connectors: []connector.Connector{source}})
}

func (*scripted) Bounded() bool                                                       { return false }
func (s *scripted) Open(context.Context, connector.Reading) (connector.Reader, error) { return s, nil }
func (*scripted) Partitions() []connector.Partition {
	return []connector.Partition{{Name: "a"}, {Name: "b"}}
}
func (*scripted) Close() error { return nil }

func (s *scripted) Next(ctx context.Context, _ int) (c connector.Chunk, _ error) {
	if len(s.chunks) > 0 {
		c, s.chunks = s.chunks[0], s.chunks[1:]
		return c, nil
	}
	if s.err != nil {
		return c, s.err
	}
	<-ctx.Done()
	return c, ctx.Err()
}

func chunkOf(partition int, faults []connector.Fault, seconds ...int64) connector.Chunk {
	return connector.Chunk{Partition: partition, CaughtUp: true, Decode: func() (connector.Records, error) {
		for i := range seconds {
			seconds[i] *= 1e6
		}
		schema := arrow.NewSchema([]arrow.Field{vector.ArrowField("ts", sql.Timestamp.Type())}, nil)
		column := vector.Of(sql.Timestamp.Type(), seconds, nil).Arrow()
		return connector.Records{Batch: array.NewRecordBatch(schema, []arrow.Array{column}, int64(len(seconds))), Faults: faults}, nil
	}}
}

// Every step reads the clock, so the readings count the steps.
func TestIdleInputDoesNotKeepThePipelineBusy(t *testing.T) {
	for _, with := range []string{`connector = 'scripted', `, ``} {
		var readings atomic.Int64
		db := (&scripted{}).open(t, func() time.Time { return time.UnixMilli(readings.Add(1)) })
		mustExec(t, db, `
			CREATE STREAM s (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (`+with+`idle_timeout = '1ms');
			CREATE VIEW v WITH (latency_target = '1 hour') AS SELECT count(*) FROM s`)
		if with == "" {
			mustExec(t, db, `INSERT INTO s VALUES ('1970-01-01')`)
		}
		time.Sleep(100 * time.Millisecond)
		if n := readings.Load(); n > 200 {
			t.Errorf("WITH (%s...): the clock was read %d times with nothing to do", with, n)
		}
	}
}

func TestFaultyConnectorFailsItsQueriesOnly(t *testing.T) {
	lost := errors.New("connection lost")
	for want, s := range map[string]*scripted{
		"connection lost: EOF": {err: fmt.Errorf("%w: %w", lost, io.EOF)},
		"a fault without":      {chunks: []connector.Chunk{chunkOf(0, []connector.Fault{{Row: 9, Err: lost}}, 1)}},
		"does not list":        {chunks: []connector.Chunk{chunkOf(7, nil, 1)}},
		"internal error":       {chunks: []connector.Chunk{{}}},
	} {
		db := s.open(t, nil)
		mustExec(t, db, `CREATE STREAM s (ts TIMESTAMP) WITH (connector = 'scripted')`)
		f := follow(t, db, `SELECT ts FROM s`)
		var err error
		for err == nil {
			_, err = f.sub.Next(t.Context())
		}
		if errors.Is(err, io.EOF) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := openTest(t, engine.Config{}).Exec(t.Context(), `CREATE STREAM s (n INT) WITH (connector = 'file', path = 'testdata/none.csv')`)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a missing file", err)
	}
}

func TestPartitionWithQueuedRowsIsNotIdle(t *testing.T) {
	if runtime.GOMAXPROCS(0) < 2 {
		t.Skip("it takes two decoders")
	}
	var (
		ticks  atomic.Int64
		queued = make(chan struct{})
		later  = make([]int64, 200)
	)
	for i := range later {
		later[i] = 100 + int64(i)
	}
	// The first chunk is held back until the last is in the queue.
	first, last := chunkOf(0, nil, 1), chunkOf(0, nil, 2)
	decodeFirst, decodeLast := first.Decode, last.Decode
	first.Decode = func() (connector.Records, error) {
		<-queued
		return decodeFirst()
	}
	last.Decode = func() (connector.Records, error) {
		close(queued)
		return decodeLast()
	}
	s := &scripted{chunks: []connector.Chunk{first, chunkOf(1, nil, later...), last}}
	db := s.open(t, func() time.Time { return time.UnixMilli(ticks.Add(10)) })
	mustExec(t, db, `
		CREATE STREAM s (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (connector = 'scripted', idle_timeout = '1ms');
		CREATE VIEW v WITH (batch_rows = 1) AS SELECT count(*) AS n FROM TUMBLE(s, ts, INTERVAL '10 seconds') GROUP BY window_end`)
	follow(t, db, `SELECT sum(n) FROM v WHERE n < 10`).reach(t, []string{"2"})
}
