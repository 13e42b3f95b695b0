package exec

import (
	"context"
	"math"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// queryInput is where a Query's rows come from.
type queryInput interface {
	// next returns about the given number of rows.
	next(ctx context.Context, rows int) ([]*vector.Batch, operator.Progress, error)
	close()
}

// open starts to read a leaf.
func (q *Query) open(leaf planner.Node) queryInput {
	switch leaf := leaf.(type) {
	case *planner.Recursion:
		return q.openRecursion(leaf)
	case *planner.Previous:
		return inputOfBatches(q.recursion.previous, leaf.Columns)
	case *planner.Invariant:
		return inputOfBatches(q.recursion.invariants[leaf.Input].rows, nil)
	}
	scan, ok := leaf.(*planner.Scan)
	if !ok {
		return inputOfBatch(leaf.(*planner.Values).Rows)
	}
	if pull := q.config.Pulls[scan]; pull != nil {
		return &storedInput{pull: pull, maxBytes: q.pipeline.memory.queueBytes(maxHistoryBytes)}
	}
	in := q.config.Inputs[scan.Relation]
	if in.Source == nil {
		return q.pipeline.readStored(in.Rows, scan)
	}
	puller := in.Source.Pull(source.Reading{
		Columns: scan.Columns, Workers: q.config.Tuning.Workers, QueueBytes: q.pipeline.FeedBytes(), Pool: q.pipeline.FeedPool(),
		UntilNow: !scan.Relation.Bounded,
		Align:    in.Source.IsLog() && q.config.Plan.Traits().AwaitsWatermarks,
	})
	return &sourceInput{in.Source, puller, scan.Columns}
}

func (p *Pipeline) readStored(rows result.Rows, scan *planner.Scan) *storedInput {
	if scan.Key != nil {
		rows.Warm(p.SpareMemory())
	}
	wanted := result.Selection{Key: scan.Key, KeyColumns: scan.Relation.Key, Ranges: scan.Ranges}
	next := rows.Select(scan.Columns, wanted)
	return &storedInput{pull: func(context.Context) (*vector.Batch, error) { return next() }, maxBytes: p.memory.queueBytes(maxHistoryBytes)}
}

type storedInput struct {
	pull     Pull
	rest     *vector.Batch
	maxBytes int
}

func inputOfBatch(b *vector.Batch) *storedInput {
	return &storedInput{rest: b, pull: func(context.Context) (*vector.Batch, error) { return nil, nil }, maxBytes: math.MaxInt}
}

func (in *storedInput) next(ctx context.Context, rows int) (batches []*vector.Batch, p operator.Progress, err error) {
	for bytes := 0; rows > 0 && bytes < in.maxBytes; {
		if in.rest == nil {
			if in.rest, err = in.pull(ctx); in.rest == nil {
				return batches, operator.Progress{Ended: true}, pullError(ctx, err)
			}
			if bytes += in.rest.Size(); in.rest.Len == 0 {
				if in.rest = nil; ctx.Err() != nil {
					return nil, p, ctx.Err()
				}
				continue
			}
		}
		n := min(rows, in.rest.Len)
		batches, rows = append(batches, in.rest.Slice(0, n)), rows-n
		if in.rest = in.rest.Slice(n, in.rest.Len); in.rest.Len == 0 {
			in.rest = nil
		}
	}
	return batches, p, nil
}

func pullError(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return StorageError(err)
}

func (*storedInput) close() {}

type sourceInput struct {
	source  *source.Source
	puller  *source.Puller
	columns []int
}

func (in *sourceInput) next(ctx context.Context, rows int) ([]*vector.Batch, operator.Progress, error) {
	d, err := in.puller.Next(ctx, rows)
	if err != nil {
		return nil, operator.Progress{}, err
	}
	batches, err := d.Read(in.columns, in.source.Options().FailOnError)
	return batches, d.Progress.Pick(in.columns), err
}

func (in *sourceInput) close() { in.puller.Close() }
