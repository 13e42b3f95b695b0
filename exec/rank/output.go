package rank

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// output gathers changes into batches. A row that moves is decoded once, for both its retraction
// and its insertion.
type output struct {
	out      operator.Output
	types    []sql.Type
	numbered bool

	rows vector.Bytes
	// bySign has the retractions and the insertions.
	bySign [2]changes
}

// changes is at most one to each of an output's rows.
type changes struct {
	rows           []int32
	ranks, weights []int64
}

func (o *output) add(w *operator.Worker, element []byte, position, weight int64) {
	if weight == 0 {
		return
	}
	row, last, c := partition.Columns(element), o.rows.Len()-1, &o.bySign[weight>>63+1]
	isTaken := len(c.rows) > 0 && int(c.rows[len(c.rows)-1]) == last
	if last < 0 || isTaken || !bytes.Equal(o.rows.At(last), row) {
		if o.rows.Len() == w.VectorRows {
			o.flush(w)
		}
		o.rows.Append(row)
	}
	c.rows, c.ranks, c.weights = append(c.rows, int32(o.rows.Len()-1)), append(c.ranks, position+1), append(c.weights, weight)
}

func (o *output) flush(w *operator.Worker) {
	n := o.rows.Len()
	if n == 0 {
		return
	}
	columns := vector.DecodeKeys(o.rows, o.types)
	o.rows = vector.Bytes{Offsets: o.rows.Offsets[:1], Data: o.rows.Data[:0]}
	for sign, c := range o.bySign {
		if len(c.rows) == 0 {
			continue
		}
		b := vector.NewBatch(columns, n).Select(slices.Clone(c.rows))
		if slices.ContainsFunc(c.weights, func(weight int64) bool { return weight != 1 }) {
			b.Weights = c.column(c.weights, n, int64(2*sign-1))
		}
		var ranks []int64
		if o.numbered {
			ranks = c.column(c.ranks, n, 0)
		}
		o.bySign[sign] = changes{c.rows[:0], c.ranks[:0], c.weights[:0]}
		o.ShowNew(w, b, ranks)
	}
}

// column puts a value of each change in the place of its row.
func (c changes) column(values []int64, n int, elsewhere int64) []int64 {
	column := vector.Filled(n, elsewhere)
	for i, row := range c.rows {
		column[row] = values[i]
	}
	return column
}

// ShowNew emits rows, with their ranks if those are wanted.
func (o *output) ShowNew(w *operator.Worker, b *vector.Batch, ranks []int64) {
	if o.numbered {
		b.Columns = append(slices.Clip(b.Columns), vector.Of(sql.BigInt.Type(), ranks, nil))
	}
	o.out.Emit(w, b)
}
