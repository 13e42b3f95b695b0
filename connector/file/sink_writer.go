package file

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/file/internal/staging"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

const (
	// heldBytes of rows are sorted into partitions at once, so that many partitions do not make
	// for tiny records.
	heldBytes = 8 << 20
	// batchRows is how many rows are copied, staged or encoded at a time.
	batchRows = 4096
	// maxName is that of most file systems, and maxPartition leaves readers room for the rest of a path.
	maxName, maxPartition = 255, 768
)

var errMoved = errors.New("it has been moved or removed")

// writer sorts rows into partitions and stages them, each batch in its stored form.
type writer struct {
	*sink
	escaper
	folder *os.Root
	stage  *staging.Stage
	zone   *value.Zone

	held   []*vector.Batch
	bytes  int
	record []byte
}

// Committed implements connector.Resumer.
func (w *writer) Committed(context.Context) (uint64, error) { return w.stage.Step(), nil }

// Write implements connector.Writer.
func (w *writer) Write(ctx context.Context, c connector.Changes) error {
	b, err := column.BatchOf(c, w.layout.columns)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(c.Weights, func(weight int64) bool { return weight != 1 && weight != -1 }) {
		return w.hold(ctx, b)
	}
	// A file has a row as often as its weight says, which may be billions of times.
	var rows []int32
	flush := func() error {
		copies := b.Take(rows)
		for i, weight := range copies.Weights {
			copies.Weights[i] = max(-1, min(weight, 1))
		}
		rows = rows[:0]
		return w.hold(ctx, copies)
	}
	most := rowsWithin(b, heldBytes)
	for row, weight := range c.Weights {
		for range max(weight, -weight) {
			if rows = append(rows, int32(row)); len(rows) == most {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	return flush()
}

// rowsWithin returns how many of a batch's rows to take at a time, for them to have some bytes.
func rowsWithin(b *vector.Batch, bytes int) int {
	return max(1, min(batchRows, bytes/(b.Size()/max(b.Len, 1)+1)))
}

func (w *writer) hold(ctx context.Context, b *vector.Batch) error {
	switch {
	case b.Len == 0 || ctx.Err() != nil:
		return ctx.Err()
	case w.partitionBy == nil:
		return w.append(".", b)
	}
	if w.held, w.bytes = append(w.held, b), w.bytes+b.Size(); w.bytes < heldBytes {
		return nil
	}
	return w.distribute(ctx)
}

// distribute stages the rows that are held. Those of a partition keep their order.
func (w *writer) distribute(ctx context.Context) error {
	if len(w.held) == 0 {
		return nil
	}
	b := vector.ConcatBatches(w.held)
	w.held, w.bytes = nil, 0
	var rejects []connector.Reject
	for _, rows := range groupRows(b.Pick(w.partitionBy)) {
		part := b.Take(rows)
		partition, unfit := w.partitionOf(part)
		if unfit != nil {
			records := vector.StructOf(sql.StructOf(w.layout.columns), part.Columns, part.Len, nil).ToJSON(w.zone)
			for row := range part.Len {
				rejects = append(rejects, connector.Reject{Place: w.path, Record: records.AppendText(nil, row, nil), Err: unfit})
			}
		} else if err := w.append(partition, part); err != nil {
			return err
		}
	}
	if rejects == nil {
		return nil
	}
	return w.reject(ctx, rejects)
}

// groupRows returns the rows of each distinct value of a batch.
func groupRows(b *vector.Batch) (groups [][]int32) {
	keys, numbers := vector.EncodeKeys(b.Columns, b.Len), map[string]int{}
	for row := range b.Len {
		n, known := numbers[string(keys.At(row))]
		if !known {
			n, groups = len(groups), append(groups, nil)
			numbers[string(keys.At(row))] = n
		}
		groups[n] = append(groups[n], int32(row))
	}
	return groups
}

// partitionOf returns the folder of a batch's first row.
func (w *writer) partitionOf(b *vector.Batch) (string, error) {
	var path []byte
	for _, i := range w.partitionBy {
		start, v := len(path), b.Columns[i]
		path = w.appendColumn(path, w.layout.columns[i].Name)
		switch {
		case v.IsNull(0):
			path = append(path, hiveNull...)
		case v.Type.Kind == sql.Boolean && v.Bools()[0]:
			path = append(path, "true"...)
		case v.Type.Kind == sql.Boolean:
			path = append(path, "false"...)
		default:
			path = w.appendValue(path, string(v.AppendText(nil, 0, w.zone)))
		}
		if len(path)-start > maxName || len(path) > maxPartition {
			return "", sql.Errorf(sql.ProgramLimitExceeded, "column %q: the value is too long for the name of a folder", w.layout.columns[i].Name)
		}
		path = append(path, '/')
	}
	return string(path[:len(path)-1]), nil
}

// append stages rows, in records that are small beside a file, since one ends only between them.
func (w *writer) append(partition string, b *vector.Batch) error {
	step := rowsWithin(b, w.layout.batchBytes)
	for from := 0; from < b.Len; from += step {
		w.record = b.Slice(from, min(from+step, b.Len)).AppendStored(w.record[:0])
		if err := w.stage.Append(partition, w.record); err != nil {
			return w.explain(err)
		}
	}
	return nil
}

// Commit implements connector.Writer.
func (w *writer) Commit(ctx context.Context, step uint64) error {
	if err := w.distribute(ctx); err != nil {
		return err
	}
	// Writes to an open file succeed even when nobody can find it any more.
	if info, err := w.system.Stat(w.hidden()); err != nil || !w.stage.Holds(info) {
		return w.explain(errMoved)
	}
	return w.explain(w.stage.Commit(ctx, step))
}

// Close implements connector.Writer. It publishes what is committed.
func (w *writer) Close() error {
	defer w.folder.Close()
	err := w.stage.Close()
	w.emptied = err == nil
	return w.explain(err)
}
