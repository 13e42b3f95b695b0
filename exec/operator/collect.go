package operator

import "github.com/streamsql/streamsql/internal/vector"

// Collector is the operator at the end of a chain. It keeps a step's output.
type Collector struct {
	// Progress is that of the last step.
	Progress Progress
	// KeepsSelections is for a reader that copies the rows anyway. Batches then stay as they
	// are, lazy columns too, unless few of their rows count.
	KeepsSelections bool

	workers [][]*vector.Batch
	pile    Pile
}

// NewCollector returns a collector for the given number of workers.
func NewCollector(workers int) *Collector {
	return &Collector{workers: make([][]*vector.Batch, workers)}
}

// Push implements Operator.
func (c *Collector) Push(w *Worker, b *vector.Batch) {
	if !c.KeepsSelections || IsSparse(b.Rows(), b.Len) {
		b = b.Dense()
	}
	if c.pile.Add(w, b.Size()); !c.KeepsSelections {
		b = b.Solid()
	}
	c.workers[w.ID] = append(c.workers[w.ID], b)
}

// IsSparse reports whether some of a batch's rows are so few that a copy of them is better than
// holding on to all.
func IsSparse(rows, of int) bool { return 8*rows < of }

// Finish implements Operator.
func (c *Collector) Finish(_ *Step, p Progress) { c.Progress = p }

// Take returns the batches that were pushed, in order, and forgets them.
func (c *Collector) Take() []*vector.Batch {
	var all []*vector.Batch
	for id, batches := range c.workers {
		all, c.workers[id] = append(all, batches...), nil
	}
	c.pile.Reset()
	return all
}
