package operator

import "github.com/streamsql/streamsql/internal/vector"

// RunBeside is Run for a caller that wants few of the input's rows whole. It returns the
// expressions' values for the rows that count in the batch that it returns, and copies no
// other column.
func (p *Programs) RunBeside(w *Worker, b *vector.Batch) ([]*vector.Vector, *vector.Batch) {
	columns, failures := p.of(w).RunOn(w, b, w.Now)
	if len(failures) == 0 {
		return columns, b
	}
	kept := w.Fail(b, failures)
	return vector.NewBatch(columns, b.Rows()).Take(kept).Columns, b.Select(kept)
}
