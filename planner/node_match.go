package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Match finds a pattern in the rows of each partition. For each match it gives the
// partition's columns, and then its Measures.
type Match struct {
	// Input has the partition's columns first, and then those by which its rows are sorted.
	Input Node
	// Partition counts the first. Orders is about the others, which may be more.
	Partition int
	Orders    []vector.Order
	// Time is the first column by which rows are sorted, or Clock, or Untimed.
	Time int
	// Read lists the input columns that terms read.
	Read []int

	Variables []Variable
	Program   Program
	// Within, if not zero, is the longest time from a match's first row to its last.
	Within int64
	Skip   sql.Skip
	SkipTo VariableSet

	Measures []Term
	// lastsForever says that nothing frees the state of a partition that has gone quiet.
	lastsForever bool
}

// Untimed in place of a column says that rows are matched once they have all come.
const Untimed = -2

// Variable is a name for some of the rows of a match.
type Variable struct {
	Name string
	// Condition has a column for each of Terms.
	Condition *expr.Expr
	Terms     []Term
}

// VariableSet has a bit for each of a Match's Variables.
type VariableSet uint64

// AllVariables is the set that a column without a variable refers to.
const AllVariables = ^VariableSet(0)

// Has reports whether a variable is in the set.
func (s VariableSet) Has(variable int) bool { return s>>variable&1 != 0 }

// Term is a value that is taken from the rows of a match, or of the part of one that ends
// with the row that is being tested. It looks only at the rows of some variables.
type Term struct {
	Column
	Of VariableSet
	// Aggregate, if set, is computed over all of those. Its expressions read a number that
	// rises from row to row, and then the columns of Match.Read.
	Aggregate *AggregateCall
	// Otherwise the term counts Offset of them from the last or the First, goes Back as
	// many rows of the partition, and has a Field of the row there.
	First        bool
	Offset, Back int
	// Field is a place in Match.Read, or RowTime or Classifier.
	Field int
}

// The fields that every row has.
const (
	RowTime = -1 - iota
	Classifier
)

// IsMatchTime reports whether the term is the time of a match's last row.
func (t Term) IsMatchTime() bool {
	return t.Aggregate == nil && t.Field == RowTime && t.Of == AllVariables && !t.First && t.Offset+t.Back == 0
}

func (t Term) identity() string {
	if t.Aggregate != nil {
		return fmt.Sprintf("%x:%s", t.Of, identifyCall(*t.Aggregate))
	}
	return fmt.Sprintf("%x:#%d first=%t offset=%d back=%d", t.Of, t.Field, t.First, t.Offset, t.Back)
}

// Shape implements Node.
func (n *Match) Shape() Shape {
	in := n.Input.Shape()
	s := Shape{AppendOnly: true, Bounded: in.Bounded}
	for _, c := range in.Columns[:n.Partition] {
		s.Columns = append(s.Columns, Column{Name: c.Name, Type: c.Type})
	}
	for _, t := range n.Measures {
		if t.IsMatchTime() && n.Time >= 0 && in.Columns[n.Time].Time.Kind != NoTime {
			t.Time = Time{Kind: EventTime, Delay: in.Columns[n.Time].Time.Delay}
		}
		s.Columns = append(s.Columns, t.Column)
	}
	return s
}

func (n *Match) inputs() []*Node { return []*Node{&n.Input} }

// exprs has none, since none reads the input's columns as they are.
func (*Match) exprs() []**expr.Expr { return nil }

func (n *Match) traits() Traits {
	return Traits{Reorders: true, AwaitsWatermarks: n.Time >= 0, ReadsClock: n.Time == Clock, OnTimer: n.Time == Clock && n.Within > 0}
}

func (n *Match) growth() string {
	if !n.lastsForever {
		return ""
	}
	return "MATCH_RECOGNIZE keeps the partial matches of a partition for ever; WITHIN bounds them"
}

// prune drops nothing: all of the input's columns break ties, and the input is a Project
// that keeps them where they are.
func (n *Match) prune([]bool) []*expr.Expr {
	prune(n.Input, vector.Filled(len(n.Input.Shape().Columns), true))
	return n.Shape().references()
}

func (n *Match) identity() string {
	terms := func(terms []Term) string { return list(mapped(terms, Term.identity)) }
	variables := mapped(n.Variables, func(v Variable) string {
		return fmt.Sprintf("%q %s of (%s)", v.Name, identifyExpr(v.Condition), terms(v.Terms))
	})
	return fmt.Sprintf("match partition=%d orders=%v time=%d read=%v variables=(%s) program=%d%v within=%d skip=%d,%x measures=(%s)",
		n.Partition, n.Orders, n.Time, n.Read, list(variables), n.Program.Start, n.Program.Steps, n.Within, n.Skip, n.SkipTo, terms(n.Measures))
}

func (n *Match) describe(names []string) []string {
	parts := []string{"Match: " + n.Program.text}
	if n.Partition > 0 {
		parts = append(parts, "partition by "+list(names[:n.Partition]))
	}
	order := mapped(sequence(len(n.Orders)), func(i int) string { return names[n.Partition+i] + aggregateDirection(n.Orders[i]) })
	if n.Time == Clock {
		order = slices.Insert(order, 0, "proctime()")
	}
	if parts = append(parts, "order by "+list(order)); n.Within > 0 {
		parts = append(parts, "within "+FormatDuration(n.Within))
	}
	for _, v := range n.Variables {
		if v.Condition.Op != expr.OpConstant {
			parts = append(parts, v.Name+" as "+v.Condition.Format(mapped(v.Terms, func(t Term) string { return t.Name })))
		}
	}
	return []string{strings.Join(parts, "; ")}
}
