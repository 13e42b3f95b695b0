package exec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Query runs a plan once. It takes a step whenever its caller wants more rows, so
// a slow reader holds up nothing else.
type Query struct {
	config   QueryConfig
	pipeline *Pipeline
	flow     *dataflow
	// inputs has one for each leaf. They are read one after another, and at is the first
	// that has not ended.
	inputs []queryInput
	at     int
	feeds  []leafInput
	// memory covers the operators, and kept bytes of rows that the caller has.
	memory Reservation
	kept   int64
	parked bool

	// recursion is set if the query is one of its rounds.
	recursion *recursionInput

	stepRows int
	last     outcome
	// inputErr comes after the rows that have been read.
	inputErr error
}

// QueryConfig says what a Query reads.
type QueryConfig struct {
	Plan   *planner.Plan
	Tuning Tuning
	Now    int64
	// Inputs has an entry for each relation that the plan scans.
	Inputs map[*planner.Relation]QueryInput
	// Pulls has the scans whose rows come from elsewhere, and that need no entry there.
	Pulls map[*planner.Scan]Pull
	// Name is the object that late rows go under.
	Name string
	// OnClose, if set, is called by Close.
	OnClose func()
}

// Pull returns the next dense batch of a scan, or nil after the last.
type Pull func(context.Context) (*vector.Batch, error)

// QueryInput is a Source, or else some Rows.
type QueryInput struct {
	Rows   result.Rows
	Source *source.Source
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
		memory: Reservation{memory: &p.memory}, stepRows: firstQueryStep,
	}
	q.inputs, q.feeds = make([]queryInput, len(q.flow.leaves)), make([]leafInput, len(q.flow.leaves))
	return q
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
func (q *Query) Next(ctx context.Context) (_ *vector.Batch, err error) {
	defer sql.RecoverAs(&err)
	for len(q.last.changes) == 0 {
		if q.last.progress.Ended {
			return nil, io.EOF
		}
		if err := q.step(ctx); err != nil {
			return nil, err
		}
	}
	b, rest := operator.FirstUnweighted(q.last.changes[0])
	if q.last.changes[0] = rest; rest == nil {
		q.last.changes = q.last.changes[1:]
	}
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
		rows, q.inputErr = q.read(ctx)
		q.stepRows = min(2*q.stepRows, largestQueryStep)
	}
	q.flow.step.Leash = operator.Leash{Context: ctx, Room: q.memory.room(), NoRoom: q.memory.memory.exceeded}
	failure, err := q.run(rows, q.feeds[q.at].progress)
	if failure != nil && q.flow.rewind() {
		return q.runRowByRow(rows)
	}
	if err := cmp.Or(failure, err); err != nil {
		return err
	}
	return q.memory.Resize(q.flow.memory() + q.kept + int64(vector.TotalSize(q.last.changes)))
}

// read returns the next rows of the first input that has not ended, and notes its progress.
func (q *Query) read(ctx context.Context) (rows []*vector.Batch, err error) {
	if q.feeds[q.at].progress.Ended && q.at+1 < len(q.feeds) {
		q.at++
	}
	if q.inputs[q.at] == nil {
		q.inputs[q.at] = q.open(q.flow.leaves[q.at].node)
	}
	progress := &q.feeds[q.at].progress
	rows, *progress, err = q.inputs[q.at].next(ctx, q.stepRows)
	progress.Ended = progress.Ended && err == nil
	return rows, err
}

// run runs the operators once. A failure is that of an expression.
func (q *Query) run(rows []*vector.Batch, p operator.Progress) (failure, err error) {
	feeds := slices.Clone(q.feeds)
	feeds[q.at] = leafInput{rows, p}
	if q.last, err = q.flow.run(feeds, q.config.Now); err != nil {
		return nil, err
	}
	if failure = q.last.failure(); failure == nil && q.last.Late > 0 {
		q.pipeline.reportOfQuery(q.config.Name, q.last.Report)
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
	q.last.changes, q.last.progress.Ended = output, q.last.progress.Ended || q.feeds[q.at].progress.Ended
	return nil
}

// Operators describes the work done so far.
func (q *Query) Operators() []monitor.Operator { return q.flow.operators() }

// Close stops reading.
func (q *Query) Close() {
	for _, input := range q.inputs {
		if in, ok := input.(*sourceInput); ok && q.pipeline.IsDurable() {
			if !in.puller.UntilNow {
				q.pipeline.recordQueried(in.source, in.puller.Bookmark())
			}
			_ = q.pipeline.Sync() // its rejects; a failure is that of the next statement
		}
		if input != nil {
			input.close()
		}
	}
	q.unpark()
	if q.memory.Release(); q.config.OnClose != nil {
		q.config.OnClose()
	}
}
