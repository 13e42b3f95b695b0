package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// group puts an exchange under a GROUP BY, which carries its keys and operands and nothing else.
func (d *distributor) group(n *Aggregate, from Placement) Placement {
	routed := len(n.Keys)
	if len(n.EmptySets) > 0 {
		routed = 0 // their rows are there without any input, and must be so only once
	} else if n.Panes {
		routed -= n.Bounds
	}
	if !from.Scales || routed == 0 && !from.Spread {
		return from
	}
	computeOperands(n)
	x := &Exchange{To: ToHome, AwaitsWindows: n.Emit == EmitOnClose && n.Shape().AppendOnly}
	if routed > 0 {
		x.To, x.Keys = ByKey, slices.Clone(n.Keys[:routed])
	}
	if len(n.DeduplicatedArgs()) > 0 && n.Input.Shape().AppendOnly {
		d.deduplicate(n, from, x)
	} else {
		d.exchange(&n.Input, from, x)
	}
	if n.Salted && len(n.DeduplicatedArgs()) == 0 {
		x.Fold = n
	}
	return Placement{Spread: routed > 0, Scales: true}
}

// computeOperands leaves an aggregate nothing to compute but columns and constants. The keys come first.
func computeOperands(n *Aggregate) {
	p := &Project{Input: n.Input, Exprs: slices.Clone(n.Keys)}
	for i, key := range n.Keys {
		n.Keys[i] = expr.Column(i, key.Type)
	}
	for i, c := range n.Calls {
		n.Calls[i] = c.with(mapped(c.Operands(), func(e *expr.Expr) *expr.Expr {
			if e.Op == expr.OpConstant {
				return e
			}
			if !slices.ContainsFunc(p.Exprs, e.Equal) {
				p.Exprs = append(p.Exprs, e)
			}
			return expr.Column(slices.IndexFunc(p.Exprs, e.Equal), e.Type)
		}))
	}
	names := n.Input.Shape().Names()
	p.Names = mapped(p.Exprs, func(e *expr.Expr) string { return nameOf(e, names) })
	n.Input = p
	// A shared part sends to its uses' exchanges itself.
	if use, ok := p.Input.(*Use); ok && !slices.ContainsFunc(p.Exprs, func(e *expr.Expr) bool { return e.Op != expr.OpColumn }) {
		n.Input = &Use{Shared: use.Shared, Columns: mapped(p.Exprs, func(e *expr.Expr) int { return use.Columns[e.Column] })}
	}
}

// deduplicate takes the values of DISTINCT calls through an exchange of their own, by group and
// value, so that a hot key's set is spread too. Each that is new then goes on to its group, as a row
// that only its call counts. Both exchanges have a further column for each DISTINCT call, and one for
// all other calls, which says whether a row is for that.
func (d *distributor) deduplicate(n *Aggregate, from Placement, groups *Exchange) {
	shape := n.Input.Shape()
	refs, keys := shape.references(), len(n.Keys)
	var distinct []AggregateCall
	for _, c := range n.Calls {
		if c.Distinct && !slices.ContainsFunc(distinct, c.hasOperands) {
			distinct = append(distinct, c)
		}
	}
	// route passes the keys and what some calls read, and marks the rows as theirs.
	route := func(mark int, calls ...AggregateCall) (r Route) {
		read := make([]bool, len(refs))
		for _, c := range calls {
			for _, e := range c.Operands() {
				e.MarkColumns(read)
			}
		}
		for column, ref := range refs {
			if column >= keys && !read[column] {
				ref = expr.Null(ref.Type)
			}
			r.Exprs = append(r.Exprs, ref)
		}
		for i := range len(distinct) + 1 {
			r.Exprs = append(r.Exprs, expr.Bool(i == mark))
		}
		return r
	}
	shape.Key, shape.Columns = nil, slices.Clip(shape.Columns)
	for i := range len(distinct) + 1 {
		shape.Columns = append(shape.Columns, Column{Name: fmt.Sprint("for_", i), Type: sql.Boolean.Type()})
	}
	all := shape.references()
	values := d.open(&Exchange{To: ByKey, Keys: all, Unique: true, AwaitsWindows: groups.AwaitsWindows}, shape)
	d.open(groups, shape)

	rows, routes := d.stage(n.Input, from), make([]Route, len(distinct))
	for i, c := range distinct {
		routes[i] = route(i+1, c)
		routes[i].Where = c.Filter
	}
	rows.send(d, groups, route(0, slices.DeleteFunc(slices.Clone(n.Calls), func(c AggregateCall) bool { return c.Distinct })...))
	rows.send(d, values, routes...)
	firsts := &Distinct{Input: values.receive, Bound: -1}
	if n.Bounds > 0 {
		firsts.Bound = keys - 1
	}
	d.stage(firsts, Placement{Spread: true, Scales: true}).send(d, groups, Route{Exprs: all})

	n.Input = groups.receive
	for i, c := range n.Calls {
		mark := all[len(refs)]
		if c.Distinct {
			mark, c.Filter = all[len(refs)+1+slices.IndexFunc(distinct, c.hasOperands)], nil
		}
		if c.Filter != nil {
			mark = and([]*expr.Expr{mark, c.Filter})
		}
		n.Calls[i].Filter, n.Calls[i].Distinct = mark, false
	}
}

func (c AggregateCall) hasOperands(o AggregateCall) bool {
	return c.HasArgs(o.Args) && c.Filter.Equal(o.Filter)
}
