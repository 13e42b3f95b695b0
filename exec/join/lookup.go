package join

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// lookup is a join whose left rows are matched once, with the right side as their step
// leaves it.
//
// The owners apply the right side's changes and find the left rows' entries. Then nothing
// changes any more, so each worker can take a consecutive part of the left rows and read
// all shares. With a mirror there is only that second part.
type lookup struct {
	*layout
	config  Config
	tables  *state.Tables
	stores  []*store
	readers []*reader
	mirror  mirror
	backlog backlog
	// held has the output's progress, as of the last step without a backlog.
	held  *operator.HeldProgress
	ended *bool
	// waits says that left rows go to the backlog until the right side has ended. Only a
	// query that runs once does that, and has such rows only if its sides share an input.
	waits bool
}

// query is consecutive left rows with their entries, which are negative if there are none.
type query struct {
	in       *input
	slots    []int32
	from, to int
}

func newLookup(m planner.Matching, shape planner.Shape, c Config) *lookup {
	o := &lookup{layout: newLayout(m, shape, [2]*expr.Expr{}, c), config: c, waits: m.Once, ended: state.NewValue(c.State, "ended", false)}
	o.tables, o.held = o.newTables(planner.Right), operator.NewHeldProgress(c.State, shape)
	for worker := range o.workers() {
		o.stores = append(o.stores, newStore(o.tables.Share(worker)))
		o.readers = append(o.readers, &reader{lookup: o, padding: o.sides[planner.Right].nullRow()})
	}
	o.backlog = newBacklog(o.layout)
	o.set.AddBuffer(&o.mirror)
	return o
}

func (o *lookup) push(w *operator.Worker, which planner.Side, b *vector.Batch) {
	s, isRight := o.sides[which], which == planner.Right
	s.push(w, b, routing.when(isRight || o.mirror.decoded == nil)|encoding.when(isRight && s.AppendOnly))
}

func (o *lookup) isBehind() bool { return !o.backlog.IsEmpty() && !o.waits }

func (o *lookup) finish(s *operator.Step, p [2]operator.Progress) operator.Progress {
	o.waits = o.waits && !p[planner.Right].Ended
	changes, changed := o.sides[planner.Right].take()
	queries, rows := o.takeQueries(s)
	if changed > 0 {
		o.mirror.Flush()
	}
	if o.mirror.decoded != nil {
		o.answer(s, queries, rows, (*reader).answerFromMirror)
		return o.advance(s, p[planner.Left])
	}
	if len(queries) > 0 && queries[0].in.owned == nil {
		s.Parallel(rows, func(w *operator.Worker) {
			for i := w.ID; i < len(queries); i += len(s.Workers) {
				o.sides[planner.Left].route(queries[i].in)
			}
		})
	}
	for i := range queries {
		queries[i].slots = make([]int32, queries[i].to)
	}
	s.Parallel(changed+rows, func(w *operator.Worker) {
		if w.Charge(o.Stats); !*o.ended {
			o.update(w, changes)
		}
		for _, q := range queries {
			owned := q.in.owned[w.ID]
			for i, slot := range o.stores[w.ID].table.Find(q.in.keys, owned) {
				q.slots[owned[i]] = slot
			}
		}
	})
	queries, rows = o.withinBudget(queries, len(s.Workers)*budget(s.Workers[0], rows/len(s.Workers)))
	o.answer(s, queries, rows, (*reader).answer)
	o.considerMirror(rows)
	return o.advance(s, p[planner.Left])
}

// answer gives each worker's reader a consecutive part of the queries' rows.
func (o *lookup) answer(s *operator.Step, queries []query, rows int, how func(*reader, *operator.Worker, query)) {
	share := max((rows+len(s.Workers)-1)/len(s.Workers), s.Workers[0].VectorRows)
	s.Parallel(rows, func(w *operator.Worker) {
		w.Charge(o.Stats)
		from, to := w.ID*share, (w.ID+1)*share
		for _, q := range queries {
			if n := q.to; from < n && to > 0 {
				how(o.readers[w.ID], w, query{q.in, q.slots, max(from, 0), min(to, n)})
			}
			from, to = from-q.to, to-q.to
		}
	})
}

// takeQueries returns the left rows that are next.
func (o *lookup) takeQueries(s *operator.Step) (queries []query, rows int) {
	inputs, _ := o.sides[planner.Left].take()
	if o.waits || !o.backlog.IsEmpty() {
		for _, in := range inputs {
			o.backlog.append([]piece{{planner.Left, in, vector.Sequence(in.Len)}})
		}
		if inputs = nil; !o.waits && !o.config.isHeldUp() {
			for _, p := range o.backlog.take(backlogRows(s)) {
				inputs = append(inputs, p.in)
			}
		}
	}
	for _, in := range inputs {
		queries, rows = append(queries, query{in: in, to: in.Len}), rows+in.Len
	}
	return queries, rows
}

// update stores the right side's changes. A row that matches nothing is left out, so that
// a left row like it finds no entry.
func (o *lookup) update(w *operator.Worker, inputs []*input) {
	for _, p := range slices.Concat(o.sides[planner.Right].changes(w, inputs)) {
		o.stores[w.ID].add(p.in, p.matchable(), nil)
	}
}

func (p piece) matchable() []int32 {
	if p.in.matchable == nil {
		return p.rows
	}
	return slices.DeleteFunc(slices.Clone(p.rows), func(row int32) bool { return !p.in.matchable.Get(int(row)) })
}

// storeOf returns where a left row's entry is.
func (o *lookup) storeOf(q query, row int) *store {
	return o.stores[operator.Owner(q.in.keys.Hashes[row], len(o.stores))]
}

// withinBudget puts off the rows after those that have a budget of candidates.
func (o *lookup) withinBudget(queries []query, budget int) (_ []query, rows int) {
	for i, q := range queries {
		for row, slot := range q.slots {
			if budget <= 0 {
				rest := []piece{{planner.Left, q.in, vector.Sequence(q.to)[row:]}}
				for _, later := range queries[i+1:] {
					rest = append(rest, piece{planner.Left, later.in, vector.Sequence(later.to)})
				}
				o.backlog.putBack(rest)
				queries[i].to = row
				return queries[:i+1], rows + row
			}
			if slot >= 0 && o.kind.HasPairs() {
				budget -= o.storeOf(q, row).rows.Len(slot)
			}
		}
		rows += q.to
	}
	return queries, rows
}

// advance passes on the left side's progress, unless rows from before it are still to come.
func (o *lookup) advance(s *operator.Step, left operator.Progress) operator.Progress {
	if o.isBehind() {
		s.Pause()
	}
	if !o.backlog.IsEmpty() {
		return o.held.Get()
	}
	if left.Ended && !*o.ended {
		*o.ended = true
		o.tables.Clear()
		o.mirror.Flush()
	}
	columns := make([]int, len(o.sources))
	for i, from := range o.sources {
		columns[i] = from.column
	}
	return o.held.Set(left.Pick(columns))
}
