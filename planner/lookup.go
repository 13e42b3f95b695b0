package planner

import (
	"slices"
	"strconv"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Lookup is a query for one row by its key, planned once for all values of its parameters.
type Lookup struct {
	Relation *Relation
	Columns  []Column
	// Key reads the parameters. No row matches a NULL.
	Key []*expr.Expr
	// Read lists columns of the relation. The other expressions read those, and then the parameters.
	Read []int
	// Condition is nil unless the query asks more of the row.
	Condition *expr.Expr
	Exprs     []*expr.Expr
}

// Lookup plans a query for parameters of some types, or returns nil if it is of another form.
func (c Context) Lookup(q *sql.Query, types []sql.Type) *Lookup {
	// What the session or the catalog says now need not hold later.
	c.Client, c.Objects, c.Params, c.Called, c.Named = nil, nil, nil, nil, nil
	c.open = make([]*expr.Expr, len(types))
	for i, t := range types {
		c.open[i] = expr.Call(&function.Scalar{Name: numberedParams + strconv.Itoa(i+1), Result: t, Cheap: true, Kernel: withoutValue})
	}
	plan, err := c.Query(q, Options{})
	if err != nil || len(c.Named) != 1 {
		return nil
	}
	exprs, filter := rowsOfFilter(plan.Root)
	if filter == nil {
		return nil
	}
	scan, ok := filter.Input.(*Scan)
	if !ok || scan.Relation.AppendOnly || len(scan.Relation.Key) == 0 {
		return nil
	}
	l, tests, rest := &Lookup{Relation: scan.Relation, Columns: plan.Columns}, comparisonsIn(filter.Condition, scan), filter.Condition.Conjuncts()
	for _, column := range scan.Relation.Key {
		i := slices.IndexFunc(tests, func(t comparison) bool {
			return t.column == column && t.symbol == "=" && t.slack == 0 && !t.value.Any(isChance)
		})
		if i < 0 {
			return nil
		}
		l.Key, rest = append(l.Key, c.closed(tests[i].value, scan, nil)), slices.DeleteFunc(rest, func(e *expr.Expr) bool { return e == tests[i].of })
	}
	for _, e := range slices.Concat(exprs, rest) {
		e.Reads(func(column int) bool {
			if !slices.Contains(l.Read, scan.Columns[column]) {
				l.Read = append(l.Read, scan.Columns[column])
			}
			return false
		})
	}
	if len(rest) > 0 {
		l.Condition = c.closed(and(rest), scan, l.Read)
	}
	l.Exprs = mapped(exprs, func(e *expr.Expr) *expr.Expr { return c.closed(e, scan, l.Read) })
	return l
}

// withoutValue fails, so that no clause that needs a constant can take a parameter for one.
func withoutValue(c *function.Call) *vector.Vector {
	for row := range c.Len {
		c.Fail(row, sql.Errorf(sql.UndefinedParameter, "the parameter has no value yet"))
	}
	return vector.Nulls(c.Result, c.Len)
}

// rowsOfFilter finds a filter under nothing that would hide its one row, and returns the
// plan's columns in terms of the filter's.
func rowsOfFilter(n Node) ([]*expr.Expr, *Filter) {
	switch n := n.(type) {
	case *Filter:
		return n.Shape().references(), n
	case *Limit:
		if n.Offset == 0 && n.Count != 0 {
			return rowsOfFilter(n.Input)
		}
	case *Project:
		// Substitution would repeat a call of random().
		if below, f := rowsOfFilter(n.Input); f != nil && !slices.ContainsFunc(below, func(e *expr.Expr) bool { return e.Op != expr.OpColumn }) {
			return expr.SubstituteAll(n.Exprs, below), f
		}
	}
	return nil, nil
}

// closed returns an expression over a scan as one over some columns and then the parameters.
func (c *Context) closed(e *expr.Expr, scan *Scan, read []int) *expr.Expr {
	return e.Rewrite(func(n *expr.Expr) *expr.Expr {
		if i := slices.IndexFunc(c.open, func(param *expr.Expr) bool { return param.Func == n.Func }); i >= 0 {
			return expr.Column(len(read)+i, n.Type)
		} else if n.Op == expr.OpColumn {
			return expr.Column(slices.Index(read, scan.Columns[n.Column]), n.Type)
		}
		return n
	})
}
