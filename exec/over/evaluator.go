package over

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// evaluator computes the calls for one worker. It is given runs of rows, copies what it
// needs of their partitions at once, and computes a vector of them at a time.
type evaluator struct {
	*layout
	frames []frame
	calls  []call
	// callFrames has each call's place in frames.
	callFrames []int
	sliders    []*slider
	deliver    func(*operator.Worker, results)

	// rows and weights are those of the next results.
	rows    vector.Bytes
	weights []int64
	spans   []span
}

// results is some rows with the values of their calls.
type results struct {
	// rows has the keys of the input's columns. It is only lent, and so is weights.
	rows     vector.Bytes
	weights  []int64
	values   []*vector.Vector
	failures []function.Failure
}

// call is one function's part of the next results.
type call interface {
	// add is given a row and its frame.
	add(s *sequence, position int64, frame span)
	finish() (*vector.Vector, []function.Failure)
}

// newEvaluator keeps its aggregates in the entries of s. With retracts, it can go back.
func newEvaluator(l *layout, s *state.Slots, retracts bool, deliver func(*operator.Worker, results)) *evaluator {
	e := &evaluator{layout: l, deliver: deliver, rows: vector.MakeBytes(0, 0), spans: make([]span, len(l.frames))}
	for _, f := range l.frames {
		e.frames = append(e.frames, newFrame(f, l.Order))
	}
	sliders := make([]*slider, len(l.frames))
	for _, c := range l.Calls {
		i := l.frameOf(c)
		if e.callFrames = append(e.callFrames, i); !accumulates(c) {
			e.calls = append(e.calls, newCall(l, c))
			continue
		}
		if sliders[i] == nil {
			sliders[i] = newSlider(l, s, i)
			e.sliders = append(e.sliders, sliders[i])
		}
		removes := retracts || c.Frame.Start.Kind != planner.UnboundedEdge || c.Frame.End.Shift != nil
		e.calls = append(e.calls, sliders[i].addCall(s, c.Aggregate, removes))
	}
	return e
}

// accumulates reports whether a call needs an accumulator. A plain count is its frame's length.
func accumulates(c planner.OverCall) bool {
	return c.Func == planner.OverAggregate && (c.Aggregate.Func.Name != "count" || len(c.Aggregate.Operands()) > 0)
}

// add evaluates a run of a partition's rows, as changes of some weight. Between two flushes,
// the runs of one partition must follow each other.
func (e *evaluator) add(w *operator.Worker, s *sequence, run span, weight int64) {
	const margin = 16 // most frames are this near
	for run.len() > 0 {
		part := span{run.from, min(run.to, run.from+int64(w.VectorRows-len(e.weights)))}
		s.rows.approach(span{part.from - min(margin, part.len()), part.to + min(margin, part.len())})
		for position := part.from; position < part.to; position++ {
			e.addRow(s, position, weight)
		}
		if run.from = part.to; len(e.weights) == w.VectorRows {
			e.flush(w)
		}
	}
}

func (e *evaluator) addRow(s *sequence, position, weight int64) {
	e.rows.Append(partition.Columns(s.rows.at(position)))
	e.weights = append(e.weights, weight)
	for i := range e.frames {
		e.spans[i] = e.frames[i].at(s, position)
	}
	for _, sl := range e.sliders {
		sl.slide(s, e.spans[sl.frame])
	}
	for i, c := range e.calls {
		c.add(s, position, e.spans[e.callFrames[i]])
	}
}

// flush delivers what has been added. It must be called before an entry is deleted.
func (e *evaluator) flush(w *operator.Worker) {
	for _, sl := range e.sliders {
		sl.run(w)
	}
	if len(e.weights) == 0 {
		return
	}
	r := results{rows: e.rows, weights: e.weights}
	for _, c := range e.calls {
		values, failures := c.finish()
		r.values, r.failures = append(r.values, values), append(r.failures, failures...)
	}
	e.deliver(w, r)
	e.rows, e.weights = truncated(e.rows), e.weights[:0]
}

// batch decodes results that are insertions, and leaves out the rows that failed.
func (l *layout) batch(w *operator.Worker, r results) *vector.Batch {
	b := vector.NewBatch(vector.DecodeKeys(r.rows, l.columns), len(r.weights))
	rows := b.Replace(append(b.Columns, r.values...))
	if len(r.failures) > 0 {
		rows = rows.Select(w.Fail(b, r.failures))
	}
	return rows
}
