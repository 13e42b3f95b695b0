// Package pattern runs MATCH_RECOGNIZE.
//
// Rows wait until the watermark has passed them, and then go to their partitions in
// order. Every row begins an attempt at a match, whose outcome depends only on the rows
// from there on. So attempts run side by side, within a partition as well as across them,
// and their conditions are computed as columns. AFTER MATCH SKIP then picks among the
// outcomes, from the earliest start on.
//
// It is a stage of the engine, not a supported API.
package pattern

import (
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// Operator is the operator for a planner.Match.
type Operator struct {
	operator.Output
	*plan
	exchange *operator.Exchange[*arrival]
	shares   []*share
	held     *operator.HeldProgress
}

// plan is what follows from the node for all workers.
type plan struct {
	*planner.Match
	automaton
	// keyTypes are those of a partition, and rowTypes those of what is kept of a row: the
	// columns that are read, and its time.
	keyTypes, rowTypes []sql.Type
	orders             []vector.Order
	judgesLateness     bool
	// lookBack is how many rows PREV can reach before a match.
	lookBack int32
	// timeMeasure is the output column that has a watermark, or -1.
	timeMeasure int
}

func newPlan(n *planner.Match) *plan {
	in := n.Input.Shape()
	p := &plan{Match: n, automaton: newAutomaton(n), keyTypes: in.Types()[:n.Partition]}
	p.orders = append(make([]vector.Order, n.Partition), n.Orders...)
	p.judgesLateness = n.Time >= 0 && in.Columns[n.Time].Time.Kind == planner.EventTime
	for _, column := range n.Read {
		p.rowTypes = append(p.rowTypes, in.Columns[column].Type)
	}
	p.rowTypes = append(p.rowTypes, sql.Timestamp.Type())
	terms := slices.Clone(n.Measures)
	for _, v := range n.Variables {
		terms = append(terms, v.Terms...)
	}
	for _, t := range terms {
		p.lookBack = max(p.lookBack, int32(t.Back))
	}
	p.timeMeasure = slices.IndexFunc(n.Shape().Columns, func(c planner.Column) bool { return c.Time.Kind != planner.NoTime })
	return p
}

// New returns the operator for a node.
func New(out operator.Output, n *planner.Match, set *state.Set) *Operator {
	workers := len(out.Stats.Workers)
	o := &Operator{Output: out, plan: newPlan(n), exchange: operator.NewExchange[*arrival](workers), held: operator.NewHeldProgress(set, n.Shape())}
	owner := func(key []byte) int { return operator.Owner(state.Hash(o.partitionOf(key)), workers) }
	waiting := set.NewTables(state.TableConfig{Name: "waiting", Workers: workers, Owner: owner})
	partitions := set.NewTables(state.TableConfig{Name: "partitions", Workers: workers, Owner: owner})
	for id := range workers {
		o.shares = append(o.shares, newShare(o, waiting.Share(id), partitions.Share(id)))
	}
	return o
}

func (p *plan) partitionOf(key []byte) []byte { return key[:vector.KeyLength(key, p.keyTypes)] }

// arrival is some rows on their way to their partitions.
type arrival struct {
	sender     int
	partitions state.Keys
	// keys sort the rows, and start with their partitions. In processing time there are none.
	keys  vector.Bytes
	rows  vector.Bytes
	times []int64
}

// Push implements operator.Operator.
func (o *Operator) Push(w *operator.Worker, b *vector.Batch) {
	o.Begin(w, b)
	if o.judgesLateness {
		b = w.DropLate(b, o.Time)
	}
	if b = b.Dense(); o.Time >= 0 && b.Columns[o.Time].Valid != nil {
		times := b.Columns[o.Time]
		b = b.Take(slices.DeleteFunc(vector.Sequence(b.Len), func(row int32) bool { return times.IsNull(int(row)) }))
	}
	b = w.Unweighted(b)
	a := &arrival{sender: w.ID, partitions: state.HashKeys(vector.EncodeKeys(b.Columns[:o.Partition], b.Len))}
	switch o.Time {
	case planner.Clock:
		a.times = vector.Filled(b.Len, w.Now)
	case planner.Untimed:
		a.times = make([]int64, b.Len)
	default:
		a.times = b.Columns[o.Time].Ints()
	}
	if o.Time != planner.Clock {
		a.keys = vector.EncodeSortKeys(b.Columns, o.orders, b.Len)
	}
	a.rows = vector.EncodeKeys(append(b.Pick(o.Read).Columns, vector.Of(sql.Timestamp.Type(), a.times, nil)), b.Len)
	own := o.exchange.Send(w, a, vector.Sequence(b.Len), a.partitions.Hashes)
	o.shares[w.ID].receive(a, own)
}

// Finish implements operator.Operator.
func (o *Operator) Finish(s *operator.Step, p operator.Progress) {
	watermark := p.At(o.Time)
	if o.Time == planner.Clock && !p.Ended {
		watermark = s.Workers[0].Now
	}
	rows := o.exchange.Waiting()
	for _, sh := range o.shares {
		rows += sh.work(watermark)
	}
	s.Parallel(rows, func(w *operator.Worker) {
		w.Charge(o.Stats)
		sh := o.shares[w.ID]
		o.exchange.Receive(w, sh.receive)
		// Rows of the watermark's own time may still come.
		sh.advance(w, window.Shift(watermark, -1))
	})
	out := operator.Progress{Ended: p.Ended, Watermarks: vector.Filled(o.Partition+len(o.Measures), window.Beginning)}
	paused := false
	for _, sh := range o.shares {
		s.Err, paused = cmp.Or(s.Err, sh.search.err), paused || sh.paused
	}
	if paused {
		s.Pause()
		o.Next.Finish(s, o.held.Get())
		return
	}
	if o.timeMeasure >= 0 {
		for _, sh := range o.shares {
			if earliest, ok := sh.partitions.undecided.NextBy(watermark); ok {
				watermark = earliest
			}
		}
		out.Watermarks[o.timeMeasure] = watermark
	}
	o.Next.Finish(s, o.held.Set(out))
}
