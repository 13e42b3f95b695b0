package aggregate

import (
	"slices"
	"testing"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// The stream s and the table t have the same columns.
const schema = `
	CREATE STREAM s (ts TIMESTAMP, k INT, v INT, x DOUBLE PRECISION, WATERMARK FOR ts AS ts - INTERVAL '2 seconds');
	CREATE TABLE t (ts TIMESTAMP, k INT, v INT, x DOUBLE PRECISION);`

type catalog map[string]*planner.Relation

func (c catalog) Relation(name sql.Name) (*planner.Relation, error) { return c[name.Name], nil }

func plan(t testing.TB, query string, options planner.Options) (p *planner.Plan) {
	t.Helper()
	relations := catalog{}
	c := &planner.Context{Catalog: relations, Zone: time.UTC}
	for parsed, err := range sql.Statements(schema + query) {
		if err != nil {
			t.Fatal(err)
		}
		if q, ok := parsed.Statement.(*sql.Query); ok {
			if p, err = c.Continuous(q, options); err != nil {
				t.Fatal(err)
			}
			continue
		}
		d, err := c.Define(parsed.Statement.(*sql.CreateRelation))
		if err != nil {
			t.Fatal(err)
		}
		relations[d.Name] = &d.Relation
	}
	return p
}

// chain is the running operators of a plan.
type chain struct {
	*state.Set
	step    *operator.Step
	columns []int
	input   operator.Output
	output  *operator.Collector
}

func newChain(p *planner.Plan, workers int) *chain {
	c := &chain{Set: state.NewSet(1, 0), step: operator.NewStep(workers, 16), output: operator.NewCollector(workers)}
	newStats := func(string) *operator.Stats { return &operator.Stats{Workers: make([]operator.Counters, workers)} }
	var next operator.Operator = c.output
	for node := p.Root; ; {
		switch n, out := node, (operator.Output{Stats: newStats(""), Next: next}); n := n.(type) {
		case *planner.Filter:
			node, next = n.Input, operator.NewFilter(out, n.Condition)
		case *planner.Project:
			node, next = n.Input, operator.NewProject(out, n.Exprs)
		case *planner.Window:
			node, next = n.Input, operator.NewWindow(out, n)
		case *planner.Aggregate:
			a := New(n, next, Config{NewStats: newStats, MinSample: 8, State: c.Set})
			a.waveRows = 25
			node, next = n.Input, a
		default:
			c.columns, c.input = n.(*planner.Scan).Columns, out
			return c
		}
	}
}

// delivery is the input of a step.
type delivery struct {
	rows     *vector.Batch // or nil
	progress operator.Progress
	now      int64
}

// run takes a step, and adds its output to counts.
func (c *chain) run(d delivery, counts map[string]int64) {
	for _, w := range c.step.Workers {
		w.Now = d.now
	}
	if c.step.Unfinished, c.step.Incomplete = false, false; d.rows != nil {
		c.step.Feed(c.input, []*vector.Batch{d.rows.Pick(c.columns)})
	}
	c.input.Next.Finish(c.step, d.progress.Pick(c.columns))
	for _, b := range c.output.Take() {
		for row := range b.Len {
			text := string(operator.FormatRow(b.Columns, row))
			if counts[text] += b.Weight(row); counts[text] == 0 {
				delete(counts, text)
			}
		}
	}
}

func sameProgress(a, b operator.Progress) bool {
	return a.Ended == b.Ended && slices.Equal(a.Watermarks, b.Watermarks)
}

// batchOf makes a batch of rows of ts, k, v and a weight.
func batchOf(rows [][4]int64) *vector.Batch {
	var columns [4][]int64
	var floats []float64
	for _, row := range rows {
		for i, x := range row {
			columns[i] = append(columns[i], x)
		}
		floats = append(floats, float64(row[2])*[]float64{0.1, -1e17, 1e-9}[row[2]%3])
	}
	b := vector.NewBatch([]*vector.Vector{
		vector.Of(sql.Timestamp.Type(), columns[0], nil), vector.Of(sql.Int.Type(), columns[1], nil),
		vector.Of(sql.Int.Type(), columns[2], nil), vector.Of(sql.Double.Type(), floats, nil),
	}, len(rows))
	if slices.Contains(columns[3], -1) {
		b.Weights = columns[3]
	}
	return b
}
