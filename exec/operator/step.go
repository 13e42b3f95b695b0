package operator

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/internal/fork"
	"github.com/streamsql/streamsql/internal/vector"
)

// Step is the workers of one running query, and what they share during a step.
type Step struct {
	Workers []*Worker
	// Unfinished is set by an operator that left work for the next step, so as not
	// to make this one too large.
	Unfinished bool
	// Incomplete is set with Unfinished when the output so far is no consistent answer,
	// such as half of a window's groups. Where such steps end depends on the workers and
	// on what is in memory. Together with the next step that is not Incomplete, they give
	// what one step would have, provided that they get no new input, progress or clock.
	Incomplete bool
	// Err is set during Finish by an operator that cannot go on, and fails the query.
	Err error
	Leash
}

// Pause says that the output so far is no answer without that of the next step.
func (s *Step) Pause() { s.Unfinished, s.Incomplete = true, true }

// Worker owns one share of every operator's state. It is not tied to a goroutine,
// but only one runs it at a time.
type Worker struct {
	ID int
	// VectorRows is the most rows to put in a batch.
	VectorRows int
	// Now is the step's clock, as a TIMESTAMPTZ.
	Now int64
	Report
	*Leash

	charged *Counters
	since   time.Time
}

// NewStep returns the given number of workers.
func NewStep(workers, vectorRows int) *Step {
	s := &Step{Workers: make([]*Worker, workers)}
	for id := range s.Workers {
		s.Workers[id] = &Worker{ID: id, VectorRows: vectorRows, Leash: &s.Leash}
	}
	return s
}

// Parallel runs f for every worker and waits for them. With few rows to work on,
// it runs them in turn, which is quicker than waking other threads. A panic in f
// is raised again in the caller.
func (s *Step) Parallel(rows int, f func(w *Worker)) {
	var next atomic.Int32
	work := func() {
		for id := int(next.Add(1)) - 1; id < len(s.Workers); id = int(next.Add(1)) - 1 {
			f(s.Workers[id])
			s.Workers[id].Charge(nil)
		}
	}
	helpers := min(len(s.Workers), runtime.GOMAXPROCS(0)) - 1
	if helpers == 0 || rows < 2*s.Workers[0].VectorRows {
		work()
		return
	}
	var running fork.Group
	for range helpers {
		running.Go(work)
	}
	// A new goroutine waits on this processor, and another that is busy decoding would not come
	// for it. This one it does come for, after the chunk at hand.
	runtime.Gosched()
	running.Do(work)
	running.Wait()
}

// Serial runs f on the first worker.
func (s *Step) Serial(f func(w *Worker)) {
	f(s.Workers[0])
	s.Workers[0].Charge(nil)
}

// Feed pushes batches to an operator. Each worker takes a consecutive part of the
// rows, so their outputs, one after another, are in the order of the input.
func (s *Step) Feed(out Output, batches []*vector.Batch) {
	total := vector.CountRows(batches)
	if total == 0 {
		return
	}
	d := newDeal(out.Stats.Workers, total, s.Workers[0].VectorRows)
	s.Parallel(total, func(w *Worker) {
		from, to := d.part(w.ID)
		for _, b := range batches {
			if n := b.Rows(); from < n && to > 0 {
				part := b.Slice(max(from, 0), min(to, n))
				out.Begin(w, part)
				out.Emit(w, part)
			}
			from, to = from-b.Rows(), to-b.Rows()
		}
	})
}

// Stats counts the work of one stage of an operator.
type Stats struct {
	Kind    string
	Workers []Counters
	// These are for a scan, and as in monitor.Operator.
	Relation string
	Decoding time.Duration
}

// Counters is one worker's part of Stats.
type Counters struct {
	RowsIn, RowsOut int64
	Busy            time.Duration

	_ [40]byte // keeps workers off each other's cache lines
}

// Charge counts the worker's time from now on toward s, which may be nil, and
// returns its counters there.
func (w *Worker) Charge(s *Stats) *Counters {
	var counters *Counters
	if s != nil {
		counters = &s.Workers[w.ID]
	}
	if counters != w.charged {
		now := time.Now()
		if w.charged != nil {
			w.charged.Busy += now.Sub(w.since)
		}
		w.charged, w.since = counters, now
	}
	return counters
}
