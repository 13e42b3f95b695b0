package exec

import (
	"fmt"
	"math/rand/v2"

	"github.com/streamsql/streamsql/exec/aggregate"
	"github.com/streamsql/streamsql/exec/join"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/exec/unnest"
	"github.com/streamsql/streamsql/exec/volatile"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// dataflow is the operators of one plan.
type dataflow struct {
	tuning Tuning
	step   *operator.Step
	// leaves has where the rows of each of the plan's Leaves go.
	leaves []leaf
	tees   map[*planner.Shared]*operator.Tee
	output *operator.Collector
	// stats goes from the last operator to the first.
	stats      []*operator.Stats
	aggregates []*aggregate.Operator
	lastHot    []aggregate.HotKey // of aggregates that are dismantled
	limits     []*operator.Limit
	unnests    []*unnest.Operator
	receivers  []*repartition.Receiver
	draws      []*volatile.Draw
	// seed makes what they draw differ from that of other flows.
	seed uint64
	// reportsAll says that a sample of the rows that fail will not do.
	reportsAll bool
	// laterJoins has, while operators are being made, the joins that their output goes through.
	laterJoins []*join.Join
	// holders keep rows outside the state, as only those of one-off queries may.
	holders []interface{ Bytes() int }
	// invariants has the inputs of each recursion.
	invariants map[*planner.Recursion][]*invariant
	state      *state.Set
}

type leaf struct {
	node planner.Node
	operator.Output
}

// leafInput is what one leaf gets in a step.
type leafInput struct {
	batches  []*vector.Batch
	progress operator.Progress
}

func newDataflow(plan *planner.Plan, t Tuning, s *state.Set) *dataflow {
	d := &dataflow{tuning: t, state: s, step: operator.NewStep(t.Workers, t.VectorRows), output: operator.NewCollector(t.Workers)}
	s.StepEntries = t.stepEntries()
	d.tees, d.invariants = map[*planner.Shared]*operator.Tee{}, map[*planner.Recursion][]*invariant{}
	for _, n := range plan.Leaves() {
		d.leaves = append(d.leaves, leaf{node: n})
	}
	d.build(plan.Root, d.output)
	for _, draw := range d.draws {
		d.seed = rand.Uint64()
		draw.Open(s)
	}
	return d
}

// outcome is what one step of a dataflow did.
type outcome struct {
	changes  []*vector.Batch
	progress operator.Progress
	operator.Report
	// extent is not whole if the operators need another step for the same input.
	extent extent
}

// run takes one step. After an error the operators' state is of no more use.
func (d *dataflow) run(feeds []leafInput, now int64) (o outcome, err error) {
	defer sql.RecoverAs(&err)
	defer operator.Recover(&err)
	for _, w := range d.step.Workers {
		w.Now, w.Report = now, operator.Report{Complete: d.reportsAll}
	}
	d.step.Unfinished, d.step.Incomplete = false, false
	for i, l := range d.leaves {
		d.step.Feed(l.Output, feeds[i].batches)
	}
	for i, l := range d.leaves {
		l.Next.Finish(d.step, feeds[i].progress)
	}
	for _, w := range d.step.Workers {
		o.Add(w.Report)
	}
	if o.changes, o.progress = d.output.Take(), d.output.Progress; d.step.Incomplete {
		o.extent = fragment
	} else if d.step.Unfinished {
		o.extent = wave
	}
	return o, d.step.Err
}

// memory returns how many bytes to reserve for operators that cannot spill. Groups
// are copied when they are emitted, and sorting takes a copy and its keys.
func (d *dataflow) memory() int64 {
	bytes := 2 * d.state.Usage().Memory
	for _, s := range d.holders {
		bytes += 4 * int64(s.Bytes())
	}
	for _, inputs := range d.invariants {
		for _, in := range inputs {
			bytes += int64(in.bytes)
		}
	}
	return bytes
}

// dismantle frees the operators and their state, and keeps their counters and hot keys.
func (d *dataflow) dismantle() {
	*d = dataflow{tuning: d.tuning, stats: d.stats, lastHot: d.hotKeys()}
}

func (d *dataflow) hotKeys() []aggregate.HotKey {
	hot := d.lastHot
	for _, a := range d.aggregates {
		hot = append(hot, a.HotKeys()...)
	}
	return hot
}

// rewind undoes the latest step, if there is a LIMIT and nothing else has state.
func (d *dataflow) rewind() bool {
	if len(d.limits) == 0 || len(d.leaves) > 1 || !d.state.IsEmpty() || len(d.holders) > 0 {
		return false
	}
	for _, l := range d.limits {
		l.Rewind()
	}
	return true
}

// failure returns why an expression failed in the step, or nil if none did.
func (o outcome) failure() error {
	for _, r := range o.Rejects {
		if r.Kind != operator.FailedExpression {
			continue
		}
		err := *sql.AsError(r.Err, sql.DataException)
		if r.Place != "" && err.Detail == "" {
			err.Detail = fmt.Sprintf("The row came from %s.", r.Place)
		}
		return &err
	}
	return nil
}

// failures returns an error for each row on which an expression failed.
func (o outcome) failures() (all []error) {
	for i := range o.Rejects {
		if err := (outcome{Report: operator.Report{Rejects: o.Rejects[i : i+1]}}).failure(); err != nil {
			all = append(all, err)
		}
	}
	return all
}
