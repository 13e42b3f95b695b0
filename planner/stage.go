package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Placement is where in a cluster some rows are.
type Placement struct {
	// Spread says that each task has a share of them. Otherwise the first task, their home, has all.
	Spread bool
	// Scales says that they come of a source that may be too much for one task.
	Scales bool
}

// Distribution is a continuous plan, cut into stages. Each task runs its share of each.
type Distribution struct {
	// Last gives the plan's output, and Stages are the others.
	Last      *Stage
	Stages    []*Stage
	Exchanges []*Exchange
}

// Stage is a part of a plan between exchanges.
type Stage struct {
	*Plan
	Placement
	Sends []Send
}

// Exchange takes rows from the tasks of some stages to those of another.
type Exchange struct {
	// Number counts from 1.
	Number int
	To     Destination
	// Keys choose the task for ByKey.
	Keys []*expr.Expr
	// Fold, if not nil, is what the rows go to. Its partial groups may be sent in their place.
	Fold *Aggregate
	// Unique says that a row's repeats need not be sent.
	Unique bool
	// AwaitsWindows says that rows have no effect until their windows close.
	AwaitsWindows bool

	receive *Receive
}

// Destination is which tasks an exchange takes a row to.
type Destination uint8

// The destinations. With ToHome only the first task receives, and with the others all do.
const (
	ToHome Destination = iota
	ByKey
	ToSame
	ToAll
)

// Send is what a stage gives to an exchange.
type Send struct {
	*Exchange
	// Sender is the number that the stage's first task has there.
	Sender int
	// Routes each make a row of the exchange of one of the stage's. Their expressions cannot fail.
	Routes []Route
}

// Route is one way from a stage's rows to those of an exchange.
type Route struct {
	Exprs []*expr.Expr
	// Where may be nil.
	Where *expr.Expr
}

// Types returns those of the exchange's rows.
func (x *Exchange) Types() []sql.Type { return x.receive.shape.Types() }

// Columns returns those of the exchange's rows.
func (x *Exchange) Columns() []Column { return x.receive.shape.Columns }

// ReadFrom has the receiving stage read the exchange's records from a relation.
func (x *Exchange) ReadFrom(records *Relation) { x.receive.Input.(*Scan).Relation = records }

// Idle returns what a task runs that has no share of the stage: it ends at once, without a row.
func (s *Stage) Idle() *Plan {
	p := &Plan{Root: noRows(s.Shape), Shape: s.Shape, Limit: Unlimited}
	p.identity = p.identify()
	return p
}

func noRows(s Shape) *Values {
	columns := mapped(s.Columns, func(c Column) *vector.Vector { return vector.Nulls(c.Type, 0) })
	return &Values{Rows: vector.NewBatch(columns, 0), Names: s.Names()}
}

// Hops returns how many exchanges a row may have to cross.
func (d *Distribution) Hops() int { return d.hopsTo(d.Last, map[*Stage]int{}) }

func (d *Distribution) hopsTo(s *Stage, known map[*Stage]int) int {
	if _, ok := known[s]; !ok {
		known[s] = 0
		received := nodesOf[*Receive](s.Root)
		for _, from := range d.Stages {
			if slices.ContainsFunc(from.Sends, func(send Send) bool { return slices.Contains(received, send.receive) }) {
				known[s] = max(known[s], 1+d.hopsTo(from, known))
			}
		}
	}
	return known[s]
}

// Explain returns each stage's plan, the last one first.
func (d *Distribution) Explain() (lines []string) {
	for i, s := range slices.Backward(append(slices.Clip(d.Stages), d.Last)) {
		where := "one task"
		if s.Spread {
			where = "all tasks"
		}
		lines = append(lines, fmt.Sprintf("Stage %d, on %s", i+1, where))
		for _, send := range s.Sends {
			lines = append(lines, "  "+send.describe())
		}
		for _, line := range s.Explain() {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

func (x *Exchange) describe() string {
	line := fmt.Sprintf("Send: exchange %d, ", x.Number) + [...]string{
		ToHome: "to one task", ToSame: "to the same task", ToAll: "to all tasks",
		ByKey: "hash (" + formatAll(x.Keys, x.receive.shape.Names()) + ")",
	}[x.To]
	if x.Fold != nil {
		line += ", hot keys pre-aggregated"
	}
	return line
}
