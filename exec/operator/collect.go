package operator

import "github.com/streamsql/streamsql/internal/vector"

// Collector is the operator at the end of a chain. It keeps a step's output.
type Collector struct {
	// Progress is that of the last step.
	Progress Progress
	workers  [][]*vector.Batch
	pile     Pile
}

// NewCollector returns a collector for the given number of workers.
func NewCollector(workers int) *Collector {
	return &Collector{workers: make([][]*vector.Batch, workers)}
}

// Push implements Operator.
func (c *Collector) Push(w *Worker, b *vector.Batch) {
	b = b.Dense()
	c.pile.Add(w, b.Size())
	c.workers[w.ID] = append(c.workers[w.ID], b.Solid())
}

// Finish implements Operator.
func (c *Collector) Finish(_ *Step, p Progress) { c.Progress = p }

// Take returns the dense batches that were pushed, in order, and forgets them.
func (c *Collector) Take() []*vector.Batch {
	var all []*vector.Batch
	for id, batches := range c.workers {
		all, c.workers[id] = append(all, batches...), nil
	}
	c.pile.Reset()
	return all
}
