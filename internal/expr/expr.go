// Package expr holds typed scalar expressions and computes them over batches. The
// planner builds and folds them; operators run them.
package expr

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Op is the kind of an expression. Those after OpCall compute an argument only for
// the rows that need it, so that one argument can guard another.
type Op uint8

// The kinds of expression.
const (
	OpColumn Op = iota
	OpConstant
	OpCall
	OpAnd
	OpOr
	OpCase // Args are condition, result, ..., and the result for all other rows
	OpCoalesce
	OpPlaceholder
)

// Expr is a node of an immutable expression tree.
type Expr struct {
	Op   Op
	Type sql.Type
	Args []*Expr
	// Column is the input column that an OpColumn reads.
	Column int
	// Value holds an OpConstant in one row, or the set in which a call looks.
	Value *vector.Vector
	// Func is what an OpCall calls. A constant may keep the function that gave it.
	Func *function.Scalar
	// Placeholder is what an OpPlaceholder stands for.
	Placeholder Placeholder

	size int
}

// Column returns a reference to an input column.
func Column(index int, t sql.Type) *Expr { return &Expr{Op: OpColumn, Type: t, Column: index, size: 1} }

// Constant returns the value in a vector's only row.
func Constant(v *vector.Vector) *Expr { return &Expr{Op: OpConstant, Type: v.Type, Value: v, size: 1} }

// Null returns a NULL of the given type.
func Null(t sql.Type) *Expr { return Constant(vector.Nulls(t, 1)) }

// Bool returns TRUE or FALSE.
func Bool(b bool) *Expr { return Constant(vector.Of(sql.Boolean.Type(), []bool{b}, nil)) }

// Call applies f to arguments that have the types of its parameters.
func Call(f *function.Scalar, args ...*Expr) *Expr {
	return (&Expr{Op: OpCall, Type: f.Result, Func: f}).WithArgs(args)
}

// In tests whether operand is among values of its type.
func In(operand *Expr, values *vector.Vector) *Expr {
	e := Call(function.InSet(values), operand)
	e.Value = values
	return e
}

// Conditional returns an OpAnd, OpOr, OpCase or OpCoalesce, of the type of its
// last argument.
func Conditional(op Op, args ...*Expr) *Expr {
	if len(args) == 1 {
		return args[0]
	}
	return (&Expr{Op: op, Type: args[len(args)-1].Type}).WithArgs(args)
}

// WithArgs returns e with other arguments.
func (e *Expr) WithArgs(args []*Expr) *Expr {
	out := *e
	out.Args, out.size = args, 1
	for _, a := range args {
		out.size = min(out.size+a.size, 1<<30)
	}
	return &out
}

// Size returns the number of nodes, counting a shared one each time it is used.
func (e *Expr) Size() int { return e.size }

// Arg describes e to the function registry.
func (e *Expr) Arg() function.Arg {
	if e.Op == OpConstant {
		return function.Arg{Type: e.Type, Const: e.Value}
	}
	return function.Arg{Type: e.Type}
}

// Any reports whether test holds for some node of e.
func (e *Expr) Any(test func(*Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.Args, func(a *Expr) bool { return a.Any(test) })
}

// Reads reports whether e reads a column for which test holds.
func (e *Expr) Reads(test func(column int) bool) bool {
	return e.Any(func(n *Expr) bool { return n.Op == OpColumn && test(n.Column) })
}

// Volatile reports whether e reads the clock or chance.
func (e *Expr) Volatile() bool {
	return e.Any(func(n *Expr) bool { return n.Op == OpCall && n.Func.Volatile })
}

// MarkColumns sets used[c] for each column c that e reads.
func (e *Expr) MarkColumns(used []bool) {
	e.Reads(func(column int) bool {
		used[column] = true
		return false
	})
}

// Substitute returns e with columns[c] in place of each column c.
func (e *Expr) Substitute(columns []*Expr) *Expr {
	if e.Op == OpColumn {
		return columns[e.Column]
	}
	if len(e.Args) == 0 {
		return e
	}
	return e.WithArgs(SubstituteAll(e.Args, columns))
}

// SubstituteAll applies Substitute to each expression.
func SubstituteAll(exprs, columns []*Expr) []*Expr {
	out := make([]*Expr, len(exprs))
	for i, e := range exprs {
		out[i] = e.Substitute(columns)
	}
	return out
}

// Conjuncts returns the operands of an AND, or else e alone.
func (e *Expr) Conjuncts() []*Expr {
	if e.Op != OpAnd {
		return []*Expr{e}
	}
	var all []*Expr
	for _, a := range e.Args {
		all = append(all, a.Conjuncts()...)
	}
	return all
}

// Equal reports whether e and o always have the same value. Either may be nil.
func (e *Expr) Equal(o *Expr) bool {
	if e == o || e == nil || o == nil {
		return e == o
	}
	return e.size == o.size && e.sameNode(o) && slices.EqualFunc(e.Args, o.Args, (*Expr).Equal)
}

// sameNode compares all but the arguments.
func (e *Expr) sameNode(o *Expr) bool {
	if e.Op != o.Op || e.Type != o.Type || e.Column != o.Column {
		return false
	}
	if e.Op == OpCall && (e.Func.Name != o.Func.Name || e.Func.Volatile && e != o) {
		return false
	}
	if e.Op == OpPlaceholder {
		return e.Placeholder.Equal(o.Placeholder)
	}
	return bytes.Equal(e.valueKey(), o.valueKey())
}

func (e *Expr) valueKey() []byte {
	if e.Value == nil {
		return nil
	}
	return vector.EncodeKeys([]*vector.Vector{e.Value}, e.Value.Len()).Data
}
