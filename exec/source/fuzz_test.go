package source

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// fakeLog is a fake whose records have offsets, so that receipts hold copies of them.
type fakeLog struct{ *fake }

func (fakeLog) Ends(context.Context) (map[string]int64, error) { return map[string]int64{}, nil }

func (l fakeLog) Open(ctx context.Context, reading connector.Reading) (connector.Reader, error) {
	r, err := l.fake.Open(ctx, reading)
	return fakeLogReader{r}, err
}

type fakeLogReader struct{ connector.Reader }

func (r fakeLogReader) Next(ctx context.Context, lagging int) (connector.Chunk, error) {
	chunk, err := r.Reader.Next(ctx, lagging)
	first, _ := strconv.Atoi(string(chunk.Start))
	chunk.After = func(n int) (connector.Position, int64) {
		return connector.Position(strconv.Itoa(first + n)), int64(first + n)
	}
	return chunk, err
}

// resumed starts a process over a few records, as if a bookmark and receipts had been stored.
func resumed(t testing.TB, d *planner.Definition, isLog bool, bookmark []byte, receipts ...[]byte) *process {
	columns := []int{nameColumn, twiceColumn}
	p := &process{t: t, definition: d, options: Options{MaxFuture: value.Hour, IdleTimeout: value.Second}, checkpoint: bookmark}
	p.reading = Reading{Columns: columns, Checked: columns, Workers: 1, Align: true, Journaled: true}
	for _, r := range receipts {
		p.journal = append(p.journal, Delivery{Receipt: r})
	}
	input := &fake{partitions: map[string][]record{
		"a": {{1, 9 * value.Second, "x", noFault}, {2, 0, "", nameColumn}, {3, 1, "y", connector.WholeRecord}},
		"b": {{4, value.Second, "", noFault}, {5, 2 * value.Second, "z", noFault}},
	}}
	if t.Cleanup(p.crash); isLog {
		p.restart(fakeLog{input})
	} else {
		p.restart(input)
	}
	return p
}

// receiptDivider stands between receipts.
var receiptDivider = []byte("\xfe|")

// FuzzReplay resumes a reading from any bookmark and receipts, and goes on to its end. They may be
// refused, but until then every delivery can be read, and every bookmark restored.
func FuzzReplay(f *testing.F) {
	definition := define(f, fakeStream)
	for _, isLog := range []bool{false, true} {
		for _, before := range []int{0, 1, 4} {
			p := resumed(f, definition, isLog, nil)
			if p.takeRows(before); before > 0 {
				p.save()
			}
			for ended := false; !ended; {
				ended = p.take(2).Progress.Ended
			}
			var receipts [][]byte
			for _, d := range p.journal {
				receipts = append(receipts, d.Receipt)
			}
			must(f, readOn(resumed(f, definition, isLog, p.checkpoint, receipts...)))
			f.Add(isLog, p.checkpoint, bytes.Join(receipts, receiptDivider))
			f.Add(isLog, p.checkpoint, receipts[0])
		}
	}
	f.Fuzz(func(t *testing.T, isLog bool, bookmark, journal []byte) {
		receipts := slices.DeleteFunc(bytes.Split(journal, receiptDivider), func(r []byte) bool { return len(r) == 0 })
		if err := readOn(resumed(t, definition, isLog, bookmark, receipts...)); err != nil && sql.AsError(err, "").Code == sql.InternalError {
			t.Fatal(err)
		}
	})
}

// readOn retakes the journal, and then takes until the end or an error.
func readOn(p *process) error {
	for left := len(p.journal); ; left-- {
		var d Delivery
		if left > 0 {
			d = p.awaitRetake()
		} else {
			d = p.take(2)
		}
		if d.Err != nil {
			return d.Err
		}
		if rows := p.rows(d); len(rows) > d.Rows {
			p.t.Fatalf("a delivery of %d records has the rows %q", d.Rows, rows)
		}
		bookmark, again := p.feed.Bookmark(), p.source.newLedger()
		if must(p.t, again.restore(bookmark)); len(again.bookmark()) != len(bookmark) {
			p.t.Fatalf("the bookmark %x comes back as %x", bookmark, again.bookmark())
		}
		if left <= 1 && d.Progress.Ended {
			return nil
		}
	}
}

func TestReplayRefusesWhatNoTakeWrites(t *testing.T) {
	definition := define(t, fakeStream)
	times := vector.NewBatch([]*vector.Vector{vector.Of(sql.TimestampTZ.Type(), []int64{1, 2}, nil)}, 2)
	copyWith := func(faults ...fault) []byte {
		return encodeCopy(portion{rows: times, columns: []int{tsColumn}, faults: faults})
	}
	after := place{start: "2", read: 2}
	replay := func(items ...item) error {
		return readOn(resumed(t, definition, true, nil, (&receipt{appeared: []string{"a"}, items: items}).encode()))
	}
	must(t, replay(item{to: 2, after: after, copied: copyWith(fault{row: 0}, fault{row: 1})}))
	for name, items := range map[string][]item{
		"a copy without a place":    {{to: 2, copied: copyWith()}, {after: after}},
		"a fault of no row":         {{to: 2, after: after, copied: copyWith(fault{row: 2})}},
		"faults out of order":       {{to: 2, after: after, copied: copyWith(fault{row: 1}, fault{row: 0})}},
		"billions without any time": {{to: math.MaxInt32, after: after, copied: encodeCopy(portion{rows: vector.NewBatch(nil, math.MaxInt32)})}},
	} {
		t.Run(name, func(t *testing.T) { checkError(t, replay(items...), "malformed") })
	}
	t.Run("records after the end of their partition", func(t *testing.T) {
		end, more := receipt{appeared: []string{"a"}, items: []item{{last: true}}}, receipt{items: []item{{to: 1}}}
		checkError(t, readOn(resumed(t, definition, false, nil, end.encode(), more.encode())), "malformed")
	})
	t.Run("a count that the next record overflows", func(t *testing.T) {
		l := ledger{tracker: NewTracker(definition, Options{}), accounts: []account{{Partition: connector.Partition{Name: "a"}}}}
		l.tracker.Grow(1)
		l.accounts[0].records, l.accounts[0].from.records = math.MaxInt64, math.MaxInt64
		checkError(t, readOn(resumed(t, definition, false, l.bookmark())), "malformed")
	})
}
