package exec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// Query runs a plan once. It takes a step whenever its caller wants more rows, so
// a slow reader holds up nothing else.
type Query struct {
	config   QueryConfig
	pipeline *Pipeline
	flow     *dataflow
	input    queryInput
	// memory covers the operators, and kept bytes of rows that the caller has.
	memory reservation
	kept   int64

	stepRows int
	progress operator.Progress
	last     outcome
	// inputErr comes after the rows that have been read.
	inputErr error
}

// queryInput is where a Query's rows come from.
type queryInput interface {
	// next returns about the given number of rows.
	next(ctx context.Context, rows int) ([]*vector.Batch, operator.Progress, error)
	close()
}

// QueryConfig says what a Query reads. Rows or Source is set if the plan has a scan.
type QueryConfig struct {
	Plan   *planner.Plan
	Tuning Tuning
	Now    int64
	Rows   result.Rows
	Source *source.Source
	// Name is the object that late rows go under.
	Name string
	// OnClose, if set, is called by Close.
	OnClose func()
}

// The first step is small, for LIMIT and for the sketch of hot keys; later ones
// double.
const (
	firstQueryStep   = 2048
	largestQueryStep = 1 << 16
)

// NewQuery starts a query, which must be closed.
func (p *Pipeline) NewQuery(c QueryConfig) *Query {
	q := &Query{
		config: c, pipeline: p, flow: newDataflow(c.Plan, c.Tuning, state.NewSet(0, 0)),
		memory: reservation{memory: &p.memory}, stepRows: firstQueryStep,
	}
	switch scan := q.flow.scan; {
	case scan == nil:
		q.input = only(q.flow.values)
	case c.Source != nil:
		puller := c.Source.Pull(source.Reading{Columns: scan.Columns, Workers: c.Tuning.Workers, QueueBytes: p.FeedBytes()})
		q.input = &sourceInput{puller, scan.Columns, c.Source.FailOnError}
	default:
		q.input, q.inputErr = p.readStored(c.Rows, scan)
	}
	return q
}

func (p *Pipeline) readStored(rows result.Rows, scan *planner.Scan) (*storedInput, error) {
	if scan.Key != nil {
		if row, err := rows.Find(scan.Key); err != nil {
			return only(nil), StorageError(err)
		} else if row != nil {
			return only(row.Pick(scan.Columns)), nil
		}
	}
	return &storedInput{pull: rows.Scan(scan.Columns, nil).Next, maxBytes: p.memory.queueBytes(maxHistoryBytes)}, nil
}

// Collect returns all of the rows that are left, or nil if there are none. They count
// toward the query's memory until it is closed.
func (q *Query) Collect(ctx context.Context) (*vector.Batch, error) {
	var all []*vector.Batch
	for {
		b, err := q.Next(ctx)
		switch {
		case err == nil:
			// They are joined, and then encoded for the journal.
			all, q.kept = append(all, b), q.kept+3*int64(b.Size())
		case !errors.Is(err, io.EOF):
			return nil, err
		case len(all) == 0:
			return nil, nil
		default:
			return vector.ConcatBatches(all), nil
		}
	}
}

// Next returns the next rows, each with a weight of 1, or io.EOF.
func (q *Query) Next(ctx context.Context) (*vector.Batch, error) {
	for len(q.last.changes) == 0 {
		if q.last.progress.Ended {
			return nil, io.EOF
		}
		if err := q.step(ctx); err != nil {
			return nil, err
		}
	}
	b := q.last.changes[0]
	q.last.changes = q.last.changes[1:]
	b = operator.Unweighted(b)
	return vector.NewBatch(b.Columns, b.Len), nil
}

func (q *Query) step(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if fixed := q.flow.tuning.StepRows; fixed > 0 {
		q.stepRows = fixed
	}
	if q.inputErr != nil {
		return q.inputErr
	}
	var rows []*vector.Batch
	if q.last.extent == whole {
		rows, q.progress, q.inputErr = q.input.next(ctx, q.stepRows)
		q.progress.Ended = q.progress.Ended && q.inputErr == nil
		q.stepRows = min(2*q.stepRows, largestQueryStep)
	}
	failure, err := q.run(rows, q.progress)
	if failure != nil && q.flow.rewind() {
		return q.runRowByRow(rows)
	}
	if err := cmp.Or(failure, err); err != nil {
		return err
	}
	return q.memory.resize(q.flow.memory() + q.kept + int64(sizeOf(q.last.changes)))
}

// run runs the operators once. A failure is that of an expression.
func (q *Query) run(rows []*vector.Batch, p operator.Progress) (failure, err error) {
	if q.last, err = q.flow.run(rows, p, q.config.Now); err != nil {
		return nil, err
	}
	if failure = q.last.failure(); failure == nil && q.last.Late > 0 {
		q.pipeline.Report(q.config.Name, q.last.Report)
	}
	return failure, nil
}

// runRowByRow takes a failed step again, to find out whether LIMIT is reached before
// the row that fails. Otherwise the size of steps would decide that.
func (q *Query) runRowByRow(rows []*vector.Batch) error {
	// The first step has no rows, which is all that LIMIT 0 needs.
	inputs := [][]*vector.Batch{nil}
	for _, b := range rows {
		for row := range b.Rows() {
			inputs = append(inputs, []*vector.Batch{b.Slice(row, row+1)})
		}
	}
	var output []*vector.Batch
	for _, input := range inputs {
		if err := cmp.Or(q.run(input, operator.Progress{})); err != nil {
			return err
		}
		if output = append(output, q.last.changes...); q.last.progress.Ended {
			break
		}
	}
	q.last.changes, q.last.progress.Ended = output, q.last.progress.Ended || q.progress.Ended
	return nil
}

// Operators describes the work done so far.
func (q *Query) Operators() []operator.Stats { return q.flow.operators() }

// Close stops reading.
func (q *Query) Close() {
	if in, ok := q.input.(*sourceInput); ok && q.pipeline.IsDurable() {
		q.pipeline.recordQueried(q.config.Source, in.puller.Bookmark())
		_ = q.pipeline.Sync() // its rejects; a failure is that of the next statement
	}
	q.input.close()
	if q.memory.release(); q.config.OnClose != nil {
		q.config.OnClose()
	}
}

type storedInput struct {
	// pull returns nil after the last batch.
	pull     func() (*vector.Batch, error)
	rest     *vector.Batch
	maxBytes int
}

func only(b *vector.Batch) *storedInput {
	return &storedInput{rest: b, pull: func() (*vector.Batch, error) { return nil, nil }, maxBytes: math.MaxInt}
}

func (in *storedInput) next(_ context.Context, rows int) (batches []*vector.Batch, p operator.Progress, err error) {
	for bytes := 0; rows > 0 && bytes < in.maxBytes; {
		if in.rest == nil {
			if in.rest, err = in.pull(); in.rest == nil {
				return batches, operator.Progress{Ended: true}, StorageError(err)
			}
			bytes += in.rest.Size()
		}
		n := min(rows, in.rest.Len)
		batches, rows = append(batches, in.rest.Slice(0, n)), rows-n
		if in.rest = in.rest.Slice(n, in.rest.Len); in.rest.Len == 0 {
			in.rest = nil
		}
	}
	return batches, p, nil
}

func (*storedInput) close() {}

type sourceInput struct {
	puller  *source.Puller
	columns []int
	strict  bool
}

func (in *sourceInput) next(ctx context.Context, rows int) ([]*vector.Batch, operator.Progress, error) {
	d, err := in.puller.Next(ctx, rows)
	if err != nil {
		return nil, operator.Progress{}, err
	}
	batches, err := d.Read(in.columns, in.strict)
	return batches, d.Progress.Pick(in.columns), err
}

func (in *sourceInput) close() { in.puller.Close() }
