package planner

import (
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// domain computes a subquery for many outer rows at once, which works for any query. Every
// node that depends on the outer row gets that row's columns after its own, and keeps rows
// apart by them wherever it groups, ranks or joins.
type domain struct {
	*binder
	dependent
	// rows has the outer rows, and values the correlation's args over their columns.
	rows   *Shared
	values []*expr.Expr
	// depends has the nodes that read the outer row, however indirectly, as they were before
	// any was rewritten. Spread has the shared parts that have been.
	depends map[Node]bool
	spread  map[*Shared]*Shared
}

func (b *binder) newDomain(q dependent, rows Node, values []*expr.Expr) *domain {
	d := &domain{binder: b, dependent: q, rows: share(rows), values: values, spread: map[*Shared]*Shared{}}
	d.depends = dependents(q.node, q.isAt)
	return d
}

// linkByDomain computes the query once for each distinct value of what it reads.
func (b *binder) linkByDomain(left Node, q dependent) (link, error) {
	outer, width := share(left), len(q.node.Shape().Columns)
	distinct := &Aggregate{Input: outer.use(), Keys: mapped(q.values, exactKey)}
	var on []*expr.Expr
	if guard := q.guard(); guard != nil {
		distinct.Input, on = &Filter{distinct.Input, guard}, append(on, guard)
	}
	distinct.Emit = b.emit(distinct, outer.shape)
	right, err := b.newDomain(q, distinct, distinct.Shape().references()).over(q.node)
	if err != nil {
		return link{}, err
	}
	columns := shifted(right.Shape().references(), len(outer.shape.Columns))
	return link{left: outer.use(), right: right, on: append(on, alike(q.values, columns[width:])...), outputs: columns[:width]}, nil
}

// inPlace computes a query that has no input of its own straight on the left rows. It
// returns their columns and then the query's.
func (b *binder) inPlace(left Node, q dependent) (Node, error) {
	width := len(q.node.Shape().Columns)
	n, err := b.newDomain(q, left, q.values).over(q.node)
	if err != nil {
		return nil, err
	}
	all := sequence(len(n.Shape().Columns))
	return picked(n, slices.Concat(all[width:], all[:width])), nil
}

// isRowWise reports whether inPlace can compute n.
func isRowWise(n Node) bool {
	switch n := n.(type) {
	case *Project, *Filter, *Unnest:
		return isRowWise(*n.inputs()[0])
	case *Union:
		return !slices.ContainsFunc(n.Inputs, func(input Node) bool { return !isRowWise(input) })
	}
	return isOneRow(n)
}

// over returns n's rows for every outer row, with its columns and then the outer row's.
func (d *domain) over(n Node) (Node, error) {
	if isOneRow(n) {
		return d.rows.use(), nil
	}
	if !isRowWise(n) && !d.depends[n] {
		return d.join(InnerJoin, n, d.rows.use(), expr.Bool(true), d.pos)
	}
	switch n := n.(type) {
	case *Use:
		return d.overShared(n)
	case *Join:
		return d.overJoin(n)
	case *Limit:
		return d.overLimit(n)
	case *Sort:
		return d.over(n.Input)
	case *Recursion:
		return d.overRecursion(n)
	case *Previous:
		return d.overPrevious(n), nil
	case *Filter, *Project, *Aggregate, *Expand, *Union, *Repeat, *Unnest, partitioned:
	default:
		construct, _, _ := strings.Cut(n.describe(namesOfInputs(n))[0], ":")
		return nil, sql.Unsupported(d.pos, "an outer reference under "+strings.ToLower(construct))
	}
	own, width := len(n.Shape().Columns), len((*n.inputs()[0]).Shape().Columns)
	if a, ok := n.(*Aggregate); ok && slices.ContainsFunc(a.Calls, d.isOuterCall) {
		return nil, sql.Unsupported(d.pos, "an aggregate of only outer columns").WithHint("Compute it in the outer query's FROM.")
	}
	for _, input := range n.inputs() {
		var err error
		if *input, err = d.over(*input); err != nil {
			return nil, err
		}
	}
	input := *n.inputs()[0]
	outer := input.Shape().references()[width:]
	values := expr.SubstituteAll(d.values, outer)
	for _, e := range n.exprs() {
		*e = d.bind(*e, values, 0)
		if err := d.checkRepeatable(input, d.pos, *e); err != nil {
			return nil, err
		}
	}
	switch n := n.(type) {
	case *Filter:
		return settleJoins(n), nil
	case *Project:
		n.Exprs, n.Names = slices.Concat(n.Exprs, outer), slices.Concat(n.Names, d.rows.shape.Names())
		return n, nil
	case *Aggregate:
		return d.overGroups(n, outer), nil
	case partitioned:
		n.partitionAlsoBy(outer)
	}
	// The node has added its columns after the outer row's.
	all := sequence(own + len(outer))
	return picked(n, slices.Concat(all[:width], all[width+len(outer):], all[width:width+len(outer)])), nil
}

// isOuterCall reports whether PostgreSQL would take a call for one of the outer query's.
func (d *domain) isOuterCall(c AggregateCall) bool {
	operands := c.Operands()
	return slices.ContainsFunc(operands, d.isIn) && !slices.ContainsFunc(operands, readsRow)
}

func readsRow(e *expr.Expr) bool { return e.Reads(func(int) bool { return true }) }

// partitioned is a node that ranks rows.
type partitioned interface {
	Node
	partitionAlsoBy(keys []*expr.Expr)
}

func (n *Ordering) partitionAlsoBy(keys []*expr.Expr) { n.Partition = slices.Concat(keys, n.Partition) }

func (d *domain) overShared(n *Use) (Node, error) {
	if d.spread[n.Shared] == nil {
		root, err := d.over(n.Shared.Root)
		if err != nil {
			return nil, err
		}
		d.spread[n.Shared] = share(root)
	}
	return d.spread[n.Shared].use(), nil
}

func (d *domain) overLimit(n *Limit) (Node, error) {
	width, order := len(n.Shape().Columns), &Sort{}
	if s, ok := n.Input.(*Sort); ok {
		order = s
	}
	input, err := d.over(n.Input)
	if err != nil {
		return nil, err
	}
	return d.topN(input, input.Shape().references()[width:], order.Columns, order.Orders, n.Offset, n.Count), nil
}

// overGroups is given an aggregate whose input has the outer columns.
func (d *domain) overGroups(a *Aggregate, outer []*expr.Expr) Node {
	names := slices.Concat(a.Shape().Names(), d.rows.shape.Names())
	if len(a.Keys) == 0 || len(a.EmptySets) > 0 {
		d.seed(a, outer[0].Column)
	}
	exprs := mapped(a.exprs(), func(e **expr.Expr) *expr.Expr { return *e })
	keys := slices.Concat(a.Keys, outer)
	n, columns := d.regroup(a, a.Input, keys, exprs[len(a.Keys):])
	return &Project{Input: n, Exprs: slices.Concat(columns[:len(a.Keys)], columns[len(keys):], columns[len(a.Keys):len(keys)]), Names: names}
}

// seed gives each outer row the groups that are there even without input, through rows that
// no call takes. The input has so many columns of its own.
func (d *domain) seed(a *Aggregate, width int) {
	inputs := []Node{withColumn(a.Input, "is_input", expr.Bool(true))}
	shape := inputs[0].Shape()
	for set := range max(1, len(a.EmptySets)) {
		row := slices.Concat(mapped(shape.Types()[:width], expr.Null), d.rows.shape.references(), []*expr.Expr{expr.Bool(false)})
		if len(a.EmptySets) > 0 {
			number := a.Keys[len(a.Keys)-1]
			row[number.Column] = expr.Constant(vector.Of(number.Type, a.EmptySets[set:set+1], nil))
		}
		inputs = append(inputs, &Project{Input: d.rows.use(), Exprs: row, Names: shape.Names()})
	}
	a.Input = union(inputs...)
	isInput := expr.Column(len(shape.Columns)-1, sql.Boolean.Type())
	for i, call := range a.Calls {
		if a.Calls[i].Filter = isInput; call.Filter != nil {
			a.Calls[i].Filter = and([]*expr.Expr{isInput, call.Filter})
		}
	}
}

func (d *domain) overJoin(j *Join) (Node, error) {
	sides, names := [2]Node{j.Left, j.Right}, slices.Concat(j.Shape().Names(), d.rows.shape.Names())
	// A side needs the outer rows if it reads them, or if it gives rows without the other.
	spread := [2]bool{d.depends[j.Left] || j.Kind != InnerJoin && j.Kind != RightJoin, d.depends[j.Right] || j.Kind.ShowsUnmatched(Right)}
	spread[Left] = spread[Left] || !spread[Right]
	var (
		own, outer [2][]*expr.Expr
		at         int
	)
	for side, n := range sides {
		width := len(n.Shape().Columns)
		if spread[side] {
			var err error
			if sides[side], err = d.over(n); err != nil {
				return nil, err
			}
		}
		columns := shifted(sides[side].Shape().references(), at)
		own[side], outer[side], at = columns[:width], columns[width:], at+len(columns)
	}
	var on []*expr.Expr
	row := outer[Left]
	if spread[Left] && spread[Right] {
		on = alike(outer[Left], outer[Right])
	}
	if !spread[Left] || j.Kind == RightJoin {
		row = outer[Right]
	}
	on = append(on, d.bind(j.condition().Substitute(slices.Concat(own[:]...)), expr.SubstituteAll(d.values, row), 0))
	n, err := d.join(j.Kind, sides[Left], sides[Right], all(on), d.pos)
	if err != nil {
		return nil, err
	}
	if j.Kind == FullJoin {
		row = mapped(sequence(len(row)), func(i int) *expr.Expr { return expr.Conditional(expr.OpCoalesce, outer[Left][i], outer[Right][i]) })
	} else if !j.Kind.HasPairs() {
		own[Right] = n.Shape().references()[len(own[Left])+len(row):] // the mark, if there is one
	}
	return &Project{Input: n, Exprs: slices.Concat(own[Left], own[Right], row), Names: names}, nil
}

// alike returns the conditions that two lists of values are the same, NULLs too.
func alike(a, b []*expr.Expr) []*expr.Expr {
	return mapped(sequence(len(a)), func(i int) *expr.Expr {
		return builtIn("not", builtIn("is distinct from", spelling(a[i]), spelling(b[i])))
	})
}

// hasSpellings reports whether a query can tell apart values of a type that compare equal, as it
// can 1 month and 30 days by adding them to a date.
func hasSpellings(t sql.Type) bool {
	return t.Contains(func(k sql.Kind) bool { return k == sql.Interval || k == sql.JSONB || k == sql.JSON }) && !t.Contains(sql.Kind.IsFloat)
}

// exactKey is canonical, except that it keeps such values apart.
func exactKey(e *expr.Expr) *expr.Expr {
	if hasSpellings(e.Type) {
		return e
	}
	return canonical(e)
}

// spelling returns what is equal only for values with the same exactKey.
func spelling(e *expr.Expr) *expr.Expr {
	if !hasSpellings(e.Type) && !e.Type.Contains(func(k sql.Kind) bool { return k == sql.JSON }) {
		return e
	}
	text, err := function.Cast(e.Arg(), sql.Text.Type(), function.Explicit, function.Env{Zone: time.UTC})
	if err != nil {
		panic(err)
	}
	return expr.Call(text, exactKey(e))
}

// shifted returns columns as they are behind so many others.
func shifted(columns []*expr.Expr, by int) []*expr.Expr {
	return mapped(columns, func(c *expr.Expr) *expr.Expr { return expr.Column(c.Column+by, c.Type) })
}

// picked returns some columns of n.
func picked(n Node, columns []int) Node {
	shape := n.Shape()
	refs := shape.references()
	return &Project{Input: n, Exprs: mapped(columns, func(c int) *expr.Expr { return refs[c] }), Names: shape.pick(columns).Names()}
}
