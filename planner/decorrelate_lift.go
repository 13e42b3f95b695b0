package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// lifted is a subquery whose outer references have all been moved above a node.
type lifted struct {
	node Node
	// The subquery's rows are those of the node that meet the conditions, and outputs has
	// their columns. Both can read the outer row.
	conditions, outputs []*expr.Expr
	// total is as for a link.
	total bool
}

// lift works where only filters, projections, groupings and the left sides of joins lie above
// the references. It leaves n as it is.
func (b *binder) lift(n Node, c *correlation) (l lifted, ok bool) {
	if !c.isUnder(n) {
		return lifted{node: n, outputs: n.Shape().references()}, true
	}
	switch n := n.(type) {
	case *Join:
		return b.liftOverJoin(n, c)
	case *Filter, *Project, *Aggregate:
	default:
		return l, false
	}
	if l, ok = b.lift(*n.inputs()[0], c); !ok {
		return l, false
	}
	var exprs []*expr.Expr
	for _, e := range n.exprs() {
		if !canInline(*e, l.outputs) || (*e).Volatile() {
			return l, false
		}
		exprs = append(exprs, (*e).Substitute(l.outputs))
	}
	switch n := n.(type) {
	case *Filter:
		l.filter(exprs[0], c)
		return l, !l.total
	case *Aggregate:
		return b.liftOverGroups(n, exprs, l, c)
	}
	l.outputs = exprs
	return l, true
}

// liftOverJoin spares a subquery that has one of its own from being computed by domain. Its
// join then also sees left rows that no outer row asks for, so the condition must not fail.
func (b *binder) liftOverJoin(n *Join, c *correlation) (l lifted, ok bool) {
	if n.Kind.ShowsUnmatched(Right) || c.isUnder(n.Right) {
		return l, false
	}
	if l, ok = b.lift(n.Left, c); !ok || l.total {
		return l, false
	}
	width := len(l.node.Shape().Columns)
	columns, j := slices.Concat(l.outputs, shifted(n.Right.Shape().references(), width)), *n
	if j.Left, j.On = l.node, n.On.Substitute(columns); c.isIn(j.On) || !neverFails(j.On) || j.On.Volatile() {
		return l, false
	}
	if l.node = &j; n.Kind.HasPairs() {
		l.outputs = columns
	} else if n.Kind == MarkJoin {
		l.outputs = append(slices.Clip(l.outputs), expr.Column(width, markColumn.Type))
	}
	return l, true
}

// filter keeps with the node what it can of a condition.
func (l *lifted) filter(condition *expr.Expr, c *correlation) {
	var own []*expr.Expr
	for _, conjunct := range condition.Conjuncts() {
		// A condition that can fail is only for the rows that the outer one asks for.
		if c.isIn(conjunct) || len(l.conditions) > 0 && !neverFails(conjunct) {
			l.conditions = append(l.conditions, conjunct)
		} else {
			own = append(own, conjunct)
		}
	}
	l.node = filtered(l.node, own)
}

// equated returns which argument of an equality is the subquery's own, if the other is the
// outer row's.
func (c *correlation) equated(condition *expr.Expr) (own int, ok bool) {
	if !isCallOf(condition, "=") {
		return 0, false
	}
	if c.isIn(condition.Args[0]) {
		own = 1
	}
	return own, !c.isIn(condition.Args[own]) && !readsRow(condition.Args[1-own])
}

// liftOverGroups adds what the conditions equate with the outer row to the keys. That also
// computes groups which no row asks for, so nothing in them may fail.
func (b *binder) liftOverGroups(a *Aggregate, exprs []*expr.Expr, in lifted, c *correlation) (lifted, bool) {
	keys := slices.Clone(exprs[:len(a.Keys)])
	for _, condition := range in.conditions {
		own, ok := c.equated(condition)
		if !ok {
			return in, false
		}
		keys = append(keys, canonical(condition.Args[own]))
	}
	empty := mapped(a.Calls, valueOfNoRows)
	if in.total || len(a.EmptySets) > 0 ||
		slices.ContainsFunc(slices.Concat(exprs, keys), func(e *expr.Expr) bool { return c.isIn(e) || !neverFails(e) }) {
		return in, false
	}
	node, columns := b.regroup(a, in.node, keys, exprs[len(a.Keys):])
	out := lifted{node: node, outputs: slices.Concat(columns[:len(a.Keys)], columns[len(keys):]), total: len(a.Keys) == 0}
	for i, condition := range in.conditions {
		own, _ := c.equated(condition)
		args := slices.Clone(condition.Args)
		args[own] = columns[len(a.Keys)+i]
		out.conditions = append(out.conditions, condition.WithArgs(args))
	}
	for i, e := range empty {
		if out.total && !e.Value.IsNull(0) {
			out.outputs[i] = expr.Conditional(expr.OpCoalesce, out.outputs[i], e)
		}
	}
	return out, true
}

func valueOfNoRows(c AggregateCall) *expr.Expr {
	if slices.Contains([]string{"count", "regr_count", "approx_count_distinct"}, c.Func.Name) {
		return bigint(0)
	}
	return expr.Null(c.Func.Result)
}

// regroup returns a's calls over another input, with other keys and with operands for its
// expressions, and where those keys and the calls are among its columns.
func (b *binder) regroup(a *Aggregate, input Node, keys, operands []*expr.Expr) (*Aggregate, []*expr.Expr) {
	in, out := input.Shape(), &Aggregate{Input: input}
	for _, key := range keys {
		if !slices.ContainsFunc(out.Keys, key.Equal) {
			out.Keys = append(out.Keys, key)
		}
	}
	// A group must not wait for its window unless the query, or its input, already does.
	if a.Bounds > 0 || !slices.ContainsFunc(keys, func(key *expr.Expr) bool { t := in.timeOf(key); return t.isBound() && !t.Grouped }) {
		out.Keys, out.Bounds = boundsLast(in, out.Keys)
	}
	for _, call := range a.Calls {
		n := len(call.exprs())
		out.Calls, operands = append(out.Calls, call.with(operands[:n])), operands[n:]
	}
	out.Emit = b.emit(out, in)
	refs := out.Shape().references()
	places := mapped(keys, func(key *expr.Expr) *expr.Expr { return refs[slices.IndexFunc(out.Keys, key.Equal)] })
	return out, append(places, refs[len(out.Keys):]...)
}

// isUnique reports whether the conditions leave at most one row for an outer row.
func (l lifted) isUnique(c *correlation) bool {
	var fixed []*expr.Expr
	for _, condition := range l.conditions {
		if own, ok := c.equated(condition); ok {
			fixed = append(fixed, condition.Args[own])
		}
	}
	return l.total || hasAtMostOneRow(l.node) || l.node.Shape().keyAmong(fixed) != nil
}

func (l lifted) linkTo(left Node, q dependent) link {
	width := len(left.Shape().Columns)
	bind := func(e *expr.Expr) *expr.Expr { return q.bind(e, q.values, width) }
	on := mapped(l.conditions, bind)
	if guard := q.guard(); guard != nil && !neverFails(all(on)) {
		on = slices.Insert(on, 0, guard)
	}
	return link{left: left, right: l.node, on: on, outputs: mapped(l.outputs, bind), total: l.total}
}
