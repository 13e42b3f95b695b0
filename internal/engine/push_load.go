package engine

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/ingest"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// pushLoad is the rows of a Push, on their way from its body to one write.
type pushLoad struct {
	*object
	body    *ingest.Body
	reader  *ingest.Reader
	batches []*vector.Batch

	memory *exec.Reservation
	// most is the memory that it could have if it were alone.
	most int64
}

func (l *pushLoad) reserve(bytes int64) error {
	switch {
	case l.memory.Resize(bytes) == nil:
		return nil
	case bytes <= l.most:
		return busy{sql.Errorf(sql.OutOfMemory, "other requests and queries have the memory that this one needs")}
	}
	return sql.Errorf(sql.OutOfMemory, "the request needs more memory than the limit leaves it").
		WithDetail("It keeps all rows until it has the last, so that it can fail whole.").
		WithHint("Send fewer records at once, or raise the limit.")
}

// gather decodes and completes all rows.
func (l *pushLoad) gather(ctx context.Context, now int64) (answer Pushed, err error) {
	supplied := l.definition.Supplied()
	columns := make([]planner.Column, len(supplied))
	for i, column := range supplied {
		columns[i] = l.Columns[column]
	}
	if l.reader, err = l.body.Open(Schema(columns)); err != nil {
		return answer, err
	}
	targets := make([]int, len(l.reader.Columns))
	for i, column := range l.reader.Columns {
		targets[i] = supplied[column]
	}
	copies, bytes := int64(streamCopies), l.body.Size()
	if l.batches = nil; l.Kind != sql.StreamObject {
		copies = tableCopies
	}
	for ctx.Err() == nil {
		chunk, err := l.reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			answer.Notices = l.reader.Notices(func(i int) bool { return l.definition.Rules[supplied[i]].Default != nil })
			return answer, nil
		case err != nil:
			return answer, err
		case chunk.Len == 0:
			continue
		}
		b, err := l.complete(chunk, targets, now)
		if err != nil {
			return answer, err
		}
		l.batches, answer.Rows, bytes = append(l.batches, b), answer.Rows+int64(b.Len), bytes+copies*int64(b.Size())
		if err := l.reserve(bytes); err != nil {
			return answer, err
		}
	}
	return answer, ctx.Err()
}

// complete makes whole rows of a chunk. As in an INSERT, what is left out gets its default, and a
// NULL stays one.
func (l *pushLoad) complete(chunk ingest.Chunk, targets []int, now int64) (*vector.Batch, error) {
	given, row := vector.NewBatch(nil, chunk.Len), make([]*expr.Expr, len(l.Columns))
	input := func(v *vector.Vector) *expr.Expr {
		given.Columns = append(given.Columns, v)
		return expr.Column(len(given.Columns)-1, v.Type)
	}
	for column := range row {
		row[column] = l.definition.DefaultOf(column)
		i := slices.Index(targets, column)
		if i < 0 {
			continue
		}
		v, err := vector.FromArrow(chunk.Values[i], l.Columns[column].Type)
		if err != nil {
			return nil, err
		}
		if absent := chunk.Absent[i]; absent == nil || l.definition.Rules[column].Default == nil {
			row[column] = input(v)
		} else {
			row[column] = expr.Conditional(expr.OpCase, input(vector.Of(sql.Boolean.Type(), absent, nil)), row[column], input(v))
		}
	}
	columns, failures := expr.Compile(row...).Run(given, now)
	if len(failures) > 0 {
		return nil, l.reader.Blame(failures[0].Err, chunk.First+int(failures[0].Row))
	}
	b, at, err := source.CompleteOrBlame(l.definition, l.options, vector.NewBatch(columns, chunk.Len), now)
	if err != nil {
		return nil, l.reader.Blame(err, chunk.First+at)
	}
	return b, nil
}

func (l *pushLoad) write(t table) (exec.Write, error) {
	if len(t.Key) == 0 || len(l.batches) == 0 {
		return exec.Write{Changes: l.batches}, nil
	}
	rows := vector.ConcatBatches(l.batches)
	if l.batches = []*vector.Batch{rows}; l.body.Replaces {
		return t.upsert(rows)
	}
	row, err := t.firstDuplicate(nil, rows)
	if err == nil && row >= 0 {
		err = l.reader.Blame(t.duplicate(rows, row), row)
	}
	return exec.Write{Changes: l.batches}, err
}
