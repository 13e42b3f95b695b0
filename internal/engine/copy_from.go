package engine

import (
	"context"
	"errors"
	"io"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// How many times their size rows take while they are committed: as they are, encoded for the
// journal, and once more to spare. Those of a table are also sorted, and their keys compared.
const (
	streamCopies = 3
	tableCopies  = 7
)

// copyLoad is a COPY FROM. It gathers all rows, and then makes one write of them.
type copyLoad struct {
	*object
	reader *pgformat.CopyReader
	// widen puts the columns that are read among the defaults. Filter is nil without WHERE.
	widen, filter *expr.Program
	// now is one time for all rows.
	now int64

	batches []*vector.Batch
	// lines has that of each row, if the object has a key for which one may be refused.
	lines []int64

	memory                 *exec.Reservation
	rowBytes, readingBytes int64
}

func (st *statement) copyFrom(s *sql.CopyFrom) (*Result, error) {
	if err := st.checkCopies(s); err != nil {
		return nil, err
	}
	o, err := st.writable(s.Table)
	if err != nil {
		return nil, err
	}
	targets, err := o.definition.Targets(s.Columns)
	if err != nil {
		return nil, err
	}
	columns := make([]planner.Column, len(targets))
	for i, target := range targets {
		columns[i] = o.Columns[target]
	}
	c, fields, err := newCopy(s.Options, columns)
	if err != nil {
		return nil, err
	}
	l := &copyLoad{object: o, widen: o.withDefaults(targets), now: st.Now, memory: st.pipeline.Reserve()}
	if l.reader, err = pgformat.NewCopyReader(s.Options, o.LocalName(), fields, value.NewZone(st.Context.Zone)); err != nil {
		return nil, err
	}
	if s.Where != nil {
		condition, err := st.CopyFilter(s.Where, o.definition)
		if err != nil {
			return nil, err
		}
		l.filter = expr.Compile(condition)
	}
	c.Load = func(ctx context.Context, data io.Reader) (rows int64, _ error) {
		defer l.release()
		err := st.run(ctx, st.text, nil, func(st *statement) error {
			if err := l.gather(ctx, data); err != nil {
				return err
			}
			rows = int64(vector.CountRows(l.batches))
			return l.write(exec.WithLockTimeout(ctx, st.settings().LockTimeout), st)
		})
		return rows, err
	}
	return &Result{Copy: c}, nil
}

func (l *copyLoad) gather(ctx context.Context, data io.Reader) error {
	l.reader.Open(data)
	l.reader.Reserve = func(bytes int64) error {
		l.readingBytes = bytes
		return l.account()
	}
	for ctx.Err() == nil {
		b, err := l.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = l.add(b)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// add completes the reader's latest batch, and keeps it.
func (l *copyLoad) add(given *vector.Batch) error {
	columns, failures := l.widen.Run(given, l.now)
	b := vector.NewBatch(columns, given.Len)
	// kept has the row of given for each of b, or is nil if they are the same.
	var kept []int32
	if l.filter != nil && len(failures) == 0 {
		columns, failures = l.filter.Run(b, l.now)
		if kept = expr.TrueRows(columns[0]); len(kept) == 0 && len(failures) == 0 {
			return nil
		}
		b = b.Select(kept)
	}
	if len(failures) > 0 {
		return l.reader.Blame(failures[0].Err, int(failures[0].Row))
	}
	origin := func(row int) int {
		if kept != nil {
			return int(kept[row])
		}
		return row
	}
	b, row, err := source.CompleteOrBlame(l.definition, l.options, b, l.now)
	if err != nil {
		return l.reader.Blame(err, origin(row))
	}
	for row := 0; row < b.Len && len(l.Key) > 0; row++ {
		l.lines = append(l.lines, l.reader.Line(origin(row)))
	}
	l.batches, l.rowBytes = append(l.batches, b), l.rowBytes+int64(b.Size())
	if err := l.account(); err != nil {
		return l.reader.AtLine(err, l.reader.Line(given.Len-1))
	}
	return nil
}

func (l *copyLoad) account() error {
	copies := int64(streamCopies)
	if l.Kind != sql.StreamObject {
		copies = tableCopies
	}
	if l.memory.Resize(l.readingBytes+copies*l.rowBytes) != nil {
		return sql.Errorf(sql.OutOfMemory, "COPY needs more memory than the limit leaves it").
			WithDetail("It keeps all rows until it has the last, so that it can fail whole.").
			WithHint("Raise the limit, copy fewer rows at once, or read the file with a connector.")
	}
	return nil
}

func (l *copyLoad) release() {
	l.batches, l.lines = nil, nil
	l.memory.Release()
}

func (l *copyLoad) write(ctx context.Context, st *statement) error {
	if len(l.batches) == 0 {
		return nil
	}
	if len(l.Key) > 0 {
		l.batches = []*vector.Batch{vector.ConcatBatches(l.batches)}
	}
	_, err := st.write(ctx, l.object, adding, nil, func(t table) (exec.Write, *vector.Batch, error) {
		if len(t.Key) > 0 {
			if row, err := t.firstDuplicate(nil, l.batches[0]); err != nil {
				return exec.Write{}, nil, err
			} else if row >= 0 {
				return exec.Write{}, nil, l.reader.AtLine(t.duplicate(l.batches[0], row), l.lines[row])
			}
		}
		if st.block != nil {
			l.memory.Release() // the transaction accounts for the rows from here on
		}
		return exec.Write{Changes: l.batches}, nil, nil
	})
	if errors.Is(err, errAltered) {
		// Unlike the error itself, a copy does not have the statement run again. Its data is gone.
		return errAltered.WithHint("Run the COPY again.")
	}
	return err
}
