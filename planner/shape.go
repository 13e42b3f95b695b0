package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// Shape is what is known of a relation before any row of it.
type Shape struct {
	Columns []Column
	// AppendOnly says that no row is ever retracted.
	AppendOnly bool
	// Key lists columns in which no two rows agree. It is nil if there are none,
	// and empty if there is at most one row.
	Key []int
	// Bounded says that the input ends by itself, as a file does.
	Bounded bool
	// Shuffled says of a whole plan, or a view, that its rows' order depends on the steps.
	Shuffled bool
}

// Column is one column of a Shape.
type Column struct {
	Name string
	Type sql.Type
	Time Time
	// Varchar says that it is, or is passed on from, a column that was declared VARCHAR.
	Varchar bool
	// Origin is zero unless a query that runs once passes it on unchanged from a relation.
	Origin Origin
}

// Origin is a relation's column as clients know it: by pg_attribute's attrelid and attnum.
type Origin struct {
	OID    uint32
	Number uint16
}

// originOf returns the Origin of an expression over the shape's columns.
func (s Shape) originOf(e *expr.Expr) Origin {
	if e.Op != expr.OpColumn || e.Column >= len(s.Columns) {
		return Origin{}
	}
	return s.Columns[e.Column].Origin
}

// Declared returns the type that clients are told, in which VARCHAR is not TEXT.
func (c Column) Declared() sql.Type {
	if !c.Varchar {
		return c.Type
	}
	return c.Type.Map(func(t sql.Type) sql.Type {
		if t == sql.Text.Type() {
			return sql.Varchar.Type()
		}
		return t
	})
}

// isVarchar reports whether e is a column that has Varchar set.
func (s Shape) isVarchar(e *expr.Expr) bool {
	return e.Op == expr.OpColumn && e.Column < len(s.Columns) && s.Columns[e.Column].Varchar
}

// Time says how a column's values advance. A column that has a Kind can close
// windows, and keeps it for as long as it is passed on unchanged.
type Time struct {
	Kind TimeKind
	// Delay is how far the watermark of the stream at the root trails its events.
	Delay int64
	// Window made the bound that the column holds.
	Window *Windowing
	// Grouped says that the bound has been through a GROUP BY.
	Grouped bool
}

// TimeKind is what a column has to do with time.
type TimeKind uint8

// The kinds of time.
const (
	NoTime TimeKind = iota
	EventTime
	ProcessingTime
	WindowStart
	WindowEnd
)

func (t Time) isBound() bool { return t.Kind == WindowStart || t.Kind == WindowEnd }

// fixesWindow reports whether a bound's value tells its window from all others.
// Cumulating windows share their starts.
func (t Time) fixesWindow() bool {
	return t.Kind == WindowEnd || t.Kind == WindowStart && t.Window.Kind != window.Cumulate
}

// Windowing is one use of a window function.
type Windowing struct {
	window.Spec
	sql.Pos
	// Lateness is how long after its end a window still takes rows.
	Lateness int64
}

// Names returns the names of the columns.
func (s Shape) Names() []string {
	return mapped(s.Columns, func(c Column) string { return c.Name })
}

// Types returns the types of the columns.
func (s Shape) Types() []sql.Type {
	return mapped(s.Columns, func(c Column) sql.Type { return c.Type })
}

// references returns an expression for each column.
func (s Shape) references() []*expr.Expr {
	refs := make([]*expr.Expr, len(s.Columns))
	for i, c := range s.Columns {
		refs[i] = expr.Column(i, c.Type)
	}
	return refs
}

// pick returns the shape of some of the columns.
func (s Shape) pick(columns []int) Shape {
	refs := s.references()
	s.Key = s.keyAmong(mapped(columns, func(c int) *expr.Expr { return refs[c] }))
	s.Columns = mapped(columns, func(c int) Column { return s.Columns[c] })
	return s
}

// timeOf returns the Time of an expression over the shape's columns.
func (s Shape) timeOf(e *expr.Expr) Time {
	switch {
	case e.Op == expr.OpColumn:
		return s.Columns[e.Column].Time
	case isProctime(e):
		return Time{Kind: ProcessingTime}
	}
	return Time{}
}

// isProctime also knows the constant that a query which runs once makes of the call.
func isProctime(e *expr.Expr) bool { return e.Func != nil && e.Func.Name == "proctime" }

// keyAmong returns where the shape's key is among exprs, or nil if it is not.
func (s Shape) keyAmong(exprs []*expr.Expr) []int {
	if s.Key == nil {
		return nil
	}
	key := make([]int, len(s.Key))
	for i, column := range s.Key {
		key[i] = slices.IndexFunc(exprs, func(e *expr.Expr) bool { return e.Op == expr.OpColumn && e.Column == column })
		if key[i] < 0 {
			return nil
		}
	}
	return key
}

func mapped[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}

func sequence(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
