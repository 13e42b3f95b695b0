package source

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// The fake supplies the first five columns. Seen is always NULL.
const fakeStream = `CREATE STREAM s (
	id BIGINT, ts TIMESTAMPTZ, name TEXT, extra BIGINT, seen TIMESTAMPTZ DEFAULT now(),
	twice AS id * 2, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)`

const (
	idColumn = iota
	tsColumn
	nameColumn
	extraColumn
	seenColumn
	twiceColumn

	noFault = -2
)

type record struct {
	id, ts int64
	name   string // NULL if empty
	fault  int    // a column, connector.WholeRecord or noFault
}

// fake is a connector that does all that it may differently at each Open.
type fake struct {
	partitions map[string][]record
	seed       uint64
	// noStart leaves Chunk.Start empty, heedless ignores lagging and Reading.Ended,
	// lazy lists the partitions bit by bit, and fixed says that it does not.
	noStart, heedless, lazy, fixed bool
	// endless has partitions catch up and not end.
	endless bool
	// broken fails to decode any chunk that has the record with this id, if not 0.
	broken  int64
	openErr error
}

var (
	errBadRecord = errors.New("bad record")
	errBroken    = errors.New("broken chunk")
)

func (f *fake) Bounded() bool { return !f.endless }

func (f *fake) Open(_ context.Context, reading connector.Reading) (connector.Reader, error) {
	r := &fakeReader{fake: f, columns: reading.Columns, rand: rand.New(rand.NewPCG(f.seed, 1)), next: map[string]int{}}
	for _, name := range slices.Sorted(maps.Keys(f.partitions)) {
		if f.heedless || !slices.Contains(reading.Ended, name) {
			r.all = append(r.all, connector.Partition{Name: name, Size: int64(len(f.partitions[name]))})
			r.next[name], _ = strconv.Atoi(string(reading.From[name]))
		}
	}
	r.rand.Shuffle(len(r.all), func(i, j int) { r.all[i], r.all[j] = r.all[j], r.all[i] })
	if r.maxChunk = 2 + r.rand.IntN(40); !f.lazy {
		r.listed = len(r.all)
	}
	return r, f.openErr
}

type fakeReader struct {
	*fake
	columns          []int
	rand             *rand.Rand
	all              []connector.Partition
	listed, maxChunk int
	next             map[string]int // without the partitions that have given all
}

func (r *fakeReader) Partitions() []connector.Partition { return r.all[:r.listed] }

func (r *fakeReader) FixedPartitions() bool { return r.fixed }

func (r *fakeReader) Close() error { return nil }

func (r *fakeReader) Next(ctx context.Context, lagging int) (connector.Chunk, error) {
	if len(r.next) == 0 && r.endless {
		<-ctx.Done()
		return connector.Chunk{}, ctx.Err()
	} else if len(r.next) == 0 {
		return connector.Chunk{}, io.EOF
	}
	hasMore := func(i int) bool {
		_, ok := r.next[r.all[i].Name]
		return ok
	}
	index := lagging
	if r.heedless || r.lazy && r.rand.IntN(4) == 0 {
		index = r.rand.IntN(len(r.all))
	}
	for !hasMore(index) {
		index = r.rand.IntN(len(r.all))
	}
	r.listed = max(r.listed, index+1)
	name := r.all[index].Name
	from := min(max(r.next[name], 0), len(r.partitions[name]))
	rest := r.partitions[name][from:]
	n := r.rand.IntN(r.maxChunk)
	drained := n > len(rest) || n == len(rest) && r.rand.IntN(2) == 0
	records, junk := rest[:min(n, len(rest))], r.rand.Int64()
	if r.next[name] = from + len(records); drained {
		delete(r.next, name)
	}
	chunk := connector.Chunk{
		Partition: index, Size: int64(len(records)), Last: drained && !r.endless, CaughtUp: drained || r.rand.IntN(3) == 0,
		Decode: func() (connector.Records, error) { return r.decode(name, from, records, junk) },
	}
	if !r.noStart {
		chunk.Start = connector.Position(strconv.Itoa(from))
	}
	return chunk, nil
}

// decode leaves junk under NULLs and faults.
func (r *fakeReader) decode(partition string, first int, records []record, junk int64) (connector.Records, error) {
	out := connector.Records{Locate: func(row int) (string, []byte) { return partition + ":" + strconv.Itoa(first+row), nil }}
	n := len(records)
	ids, times, names := make([]int64, n), make([]int64, n), vector.MakeBytes(n, 0)
	var named, seen vector.Bitmap
	for row, rec := range records {
		if rec.id == r.broken {
			return out, errBroken
		}
		if rec.fault != noFault {
			out.Faults = append(out.Faults, connector.Fault{Row: row, Column: rec.fault, Err: errBadRecord})
		}
		if rec.name == "" {
			named.SetNull(row, n)
		}
		if rec.name == "" || rec.fault == nameColumn || rec.fault == connector.WholeRecord {
			rec.name = strconv.FormatInt(junk, 10)[:junk%3]
		}
		if rec.fault == connector.WholeRecord {
			rec.id, rec.ts = junk%1000, junk%1000
		}
		ids[row], times[row] = rec.id, rec.ts
		names.Append([]byte(rec.name))
		seen.SetNull(row, n)
	}
	all := []*vector.Vector{
		vector.Of(sql.BigInt.Type(), ids, nil), vector.Of(sql.TimestampTZ.Type(), times, nil),
		vector.OfBytes(sql.Text.Type(), names, named), vector.Of(sql.BigInt.Type(), ids, nil),
		vector.Of(sql.TimestampTZ.Type(), vector.Filled(n, junk), seen),
	}
	var (
		fields []arrow.Field
		arrays []arrow.Array
	)
	for _, column := range r.columns {
		fields, arrays = append(fields, vector.ArrowField("", all[column].Type)), append(arrays, all[column].Arrow())
	}
	out.Batch = array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(n))
	return out, nil
}
