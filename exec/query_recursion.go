package exec

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// invariant keeps the rows of one of a recursion's inputs, which every round reads.
type invariant struct {
	*operator.Collector
	rows  []*vector.Batch
	bytes int
}

// Finish implements operator.Operator.
func (in *invariant) Finish(*operator.Step, operator.Progress) {
	taken := in.Take()
	in.rows, in.bytes = append(in.rows, taken...), in.bytes+vector.TotalSize(taken)
}

func (d *dataflow) buildRecursion(n *planner.Recursion, next operator.Operator) {
	d.connect(n, d.to("recursion", next))
	// The rounds begin when the inputs have ended, so those cannot wait for a later join.
	later := d.laterJoins
	d.laterJoins = nil
	for _, input := range n.Inputs {
		in := &invariant{Collector: operator.NewCollector(d.tuning.Workers)}
		d.invariants[n] = append(d.invariants[n], in)
		d.build(input, in)
	}
	d.laterJoins = later
}

// recursionInput is the rows of WITH RECURSIVE. Each round is a Query of its own, which is
// run only when its rows are wanted.
type recursionInput struct {
	*planner.Recursion
	outer      *Query
	invariants []*invariant
	// round makes current of previous.
	round             *Query
	previous, current []*vector.Batch
	// stride is how many rounds may end in one step. It doubles, so that neither is much
	// computed beyond a LIMIT, nor does each small round take a step.
	stride int
	count  int64

	seen map[string]struct{}
	// memory covers seen, and previous and current.
	memory                                 Reservation
	seenBytes, previousBytes, currentBytes int64
}

func (q *Query) openRecursion(n *planner.Recursion) *recursionInput {
	in := &recursionInput{
		Recursion: n, outer: q, invariants: q.flow.invariants[n], stride: 1,
		seen: map[string]struct{}{}, memory: Reservation{memory: q.memory.memory},
	}
	in.begin(n.First)
	return in
}

func (in *recursionInput) begin(plan *planner.Plan) {
	outer := in.outer.config
	in.round = in.outer.pipeline.NewQuery(QueryConfig{Plan: plan, Tuning: outer.Tuning, Now: outer.Now, Name: outer.Name})
	in.round.recursion = in
}

// inputOfBatches reads some columns of batches, or all of them if that is nil.
func inputOfBatches(batches []*vector.Batch, columns []int) *storedInput {
	in := inputOfBatch(nil)
	in.pull = func(context.Context) (*vector.Batch, error) {
		if len(batches) == 0 {
			return nil, nil
		}
		b := batches[0]
		if batches = batches[1:]; columns != nil {
			b = b.Pick(columns)
		}
		return b, nil
	}
	return in
}

func (in *recursionInput) next(ctx context.Context, rows int) (_ []*vector.Batch, p operator.Progress, err error) {
	var batches []*vector.Batch
	for rounds, bytes := 0, 0; rows > 0 && rounds < in.stride && bytes < maxHistoryBytes && !p.Ended && err == nil; {
		var b *vector.Batch
		if b, err = in.round.Next(ctx); errors.Is(err, io.EOF) {
			rounds, p.Ended, err = rounds+1, !in.advance(), nil
		} else if err == nil {
			if b, err = in.admit(b); b.Len > 0 {
				batches, rows, bytes = append(batches, in.numbered(b)), rows-b.Len, bytes+b.Size()
			}
		}
	}
	if in.stride = min(2*in.stride, largestQueryStep); len(batches) > 1 {
		batches = []*vector.Batch{vector.ConcatBatches(batches)}
	}
	return batches, p, err
}

// advance begins the next round, unless the last had no rows.
func (in *recursionInput) advance() bool {
	if len(in.current) == 0 {
		return false
	}
	in.round.Close()
	in.previous, in.previousBytes, in.current, in.currentBytes = in.current, in.currentBytes, nil, 0
	in.begin(in.Next)
	return true
}

// admit adds rows to the round, and returns those that it took.
func (in *recursionInput) admit(b *vector.Batch) (*vector.Batch, error) {
	if in.Distinct {
		b = b.Take(in.unseen(b))
	}
	if b.Len > 0 {
		in.current, in.currentBytes = append(in.current, b), in.currentBytes+int64(b.Size())
	}
	return b, in.memory.Resize(in.seenBytes + in.previousBytes + in.currentBytes)
}

// unseen returns the rows that come for the first time.
func (in *recursionInput) unseen(b *vector.Batch) []int32 {
	const entryBytes = 48 // what a map takes for a string, besides its bytes
	columns := make([]*vector.Vector, len(b.Columns))
	for i, v := range b.Columns {
		if columns[i] = v; function.Canonical(v.Type) != nil {
			columns[i], _ = function.Canonical(v.Type).Apply(b.Columns[i:i+1], b.Len, 0)
		}
	}
	keys, rows := vector.EncodeKeys(columns, b.Len), make([]int32, 0, b.Len)
	all := string(keys.Data) // one allocation for all of them
	for row := range b.Len {
		key := all[keys.Offsets[row]:keys.Offsets[row+1]]
		if _, ok := in.seen[key]; !ok {
			in.seen[key], rows = struct{}{}, append(rows, int32(row))
		}
	}
	if len(rows) > 0 {
		in.seenBytes += int64(len(all) + entryBytes*len(rows))
	}
	return rows
}

func (in *recursionInput) numbered(b *vector.Batch) *vector.Batch {
	if !in.Ordinality {
		return b
	}
	numbers := make([]int64, b.Len)
	for i := range numbers {
		in.count++
		numbers[i] = in.count
	}
	return vector.NewBatch(append(slices.Clip(b.Columns), vector.Of(sql.BigInt.Type(), numbers, nil)), b.Len)
}

func (in *recursionInput) close() {
	in.round.Close()
	in.memory.Release()
}
