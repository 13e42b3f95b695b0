package exec

import (
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql/value"
)

// delivery is an atomic part of a flow's input: nobody sees the effects of only
// some of it, even if it takes many steps.
type delivery struct {
	batches  []*vector.Batch
	rows     int
	progress operator.Progress
	// err fails the flow after the rows.
	err error
	// epoch is the step in which the oldest of its causes entered the pipeline.
	epoch uint64
	// now is the clock when that cause reached the engine, and arrived the real time.
	// Rows are processed as of then, however long they wait.
	now     int64
	arrived time.Time
	// joining is a new flow further on. Its history is all that comes up to here, so
	// this passes from flow to flow behind the rows until it reaches that one's input.
	joining *Flow
	// opening marks the history with which a flow starts.
	opening bool
}

// inbox is the deliveries that wait for a flow.
type inbox struct {
	deliveries []delivery
	rows       int
	// progress is that of the last delivery to be added.
	progress operator.Progress
}

func (in *inbox) isEmpty() bool { return len(in.deliveries) == 0 }

func (in *inbox) add(d delivery) {
	d.rows = vector.CountRows(d.batches)
	in.deliveries, in.rows, in.progress = append(in.deliveries, d), in.rows+d.rows, d.progress
}

// take removes whole deliveries while they fit, and returns their rows and the last
// of them. If even the first does not fit, it takes a part of that and returns nil.
// With timed, it takes only deliveries of the same millisecond.
func (in *inbox) take(rows int, timed bool) (input []*vector.Batch, last *delivery) {
	first := in.deliveries[0]
	if first.rows > rows {
		return in.takePart(rows), nil
	}
	var taken delivery
	for !in.isEmpty() {
		d := in.deliveries[0]
		if d.rows > rows || timed && d.now/value.Millisecond != first.now/value.Millisecond {
			break
		}
		in.deliveries[0], in.deliveries = delivery{}, in.deliveries[1:]
		input, rows, in.rows = append(input, d.batches...), rows-d.rows, in.rows-d.rows
		if taken = d; d.opening || d.joining != nil || d.err != nil {
			break
		}
	}
	return input, &taken
}

func (in *inbox) takePart(rows int) (input []*vector.Batch) {
	d := &in.deliveries[0]
	for d.rows, in.rows = d.rows-rows, in.rows-rows; rows > 0; {
		b := d.batches[0].Dense()
		n := min(rows, b.Len)
		if input, rows = append(input, b.Slice(0, n)), rows-n; n < b.Len {
			d.batches[0] = b.Slice(n, b.Len)
		} else {
			d.batches = d.batches[1:]
		}
	}
	return input
}
