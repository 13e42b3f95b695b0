package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var joinKinds = [...]JoinKind{
	sql.CrossJoin: InnerJoin, sql.InnerJoin: InnerJoin, sql.LeftJoin: LeftJoin, sql.RightJoin: RightJoin, sql.FullJoin: FullJoin,
}

// joined binds a join in FROM.
func (b *binder) joined(j *sql.Join) (Node, *scope, error) {
	if err := b.addTo(&b.sizeSoFar().joins, maxJoins, "joins", j.Right.Position()); err != nil {
		return nil, nil, err
	}
	left, leftScope, err := b.from(j.Left)
	if err != nil {
		return nil, nil, err
	}
	item, asOf := withoutAsOf(j.Right)
	right, rightScope, err := b.fromBeside(leftScope, item)
	if err != nil {
		return nil, nil, err
	}
	s, err := b.scopeOfBoth(leftScope, rightScope, item.Position())
	if err != nil {
		return nil, nil, err
	}
	shared, err := s.sharedColumns(j, len(leftScope.columns))
	if err != nil {
		return nil, nil, err
	}
	on := all(mapped(shared, func(c sharedColumn) *expr.Expr { return c.equality }))
	if j.On != nil {
		if on, err = s.in("JOIN conditions").condition(j.On, "JOIN/ON"); err != nil {
			return nil, nil, err
		}
	}
	var n Node
	switch kind := joinKinds[j.Kind]; {
	case asOf != nil:
		n, err = s.lookupJoin(j, left, right.node, on, asOf)
	case j.AsOf:
		n, err = b.asOfJoin(kind, left, right.node, on, j.Pos)
	default:
		n, err = b.joinBeside(kind, left, right, on, j.Pos)
	}
	if err != nil {
		return nil, nil, err
	}
	for i := range s.columns {
		other := Left
		if i < len(leftScope.columns) {
			other = Right
		}
		s.columns[i].optional = s.columns[i].optional || joinKinds[j.Kind].ShowsUnmatched(other)
	}
	n = s.merge(n, joinKinds[j.Kind], shared)
	for i, c := range n.Shape().Columns {
		s.columns[i].Time = c.Time
	}
	return n, s, nil
}

// withoutAsOf takes FOR SYSTEM_TIME AS OF off a table.
func withoutAsOf(item sql.TableExpr) (sql.TableExpr, sql.Expr) {
	table, ok := item.(*sql.Table)
	if !ok {
		return item, nil
	}
	return &sql.Table{Name: table.Name, File: table.File, Alias: table.Alias}, table.AsOf
}

func (b *binder) scopeOfBoth(left, right *scope, pos sql.Pos) (*scope, error) {
	if err := b.checkCount(len(left.columns)+len(right.columns), maxJoinedColumns, "columns in one FROM", pos); err != nil {
		return nil, err
	}
	s := b.newScope()
	s.columns = slices.Clone(left.columns)
	last := 0
	for _, c := range left.columns {
		last = max(last, c.place)
	}
	for _, c := range right.columns {
		conflicts := func(o scopeColumn) bool {
			return o.table == c.table && (o.schema == c.schema || o.schema == "" || c.schema == "")
		}
		if c.table != "" && slices.ContainsFunc(left.columns, conflicts) {
			return nil, sql.Errorf(sql.DuplicateAlias, "table name %q specified more than once", c.table).At(pos)
		}
		c.place += last
		s.columns = append(s.columns, c)
	}
	return s, nil
}

// join returns a join on a condition over the columns of both sides.
func (b *binder) join(kind JoinKind, left, right Node, on *expr.Expr, pos sql.Pos) (Node, error) {
	if b.continuous && on.Volatile() {
		return nil, sql.Unsupported(pos, "now() or random() in a join's condition").
			WithDetail("Two rows have to match, or not, whenever they are compared.")
	}
	return &Join{Left: left, Right: right, Kind: kind, On: on, Once: !b.continuous, zone: b.Zone}, nil
}

// checkPlain refuses what only the condition of an ordinary join can have.
func checkPlain(kind JoinKind, on *expr.Expr, construct string, pos sql.Pos) error {
	if kind.ShowsUnmatched(Right) {
		return sql.Unsupported(pos, "RIGHT or FULL with "+construct).WithHint("Write JOIN or LEFT JOIN.")
	}
	if on.Any(func(e *expr.Expr) bool { return e.Op == expr.OpPlaceholder }) {
		return sql.Unsupported(pos, "a subquery or an outer reference in the condition of "+construct)
	}
	return nil
}

// lookupJoin binds a join with a relation FOR SYSTEM_TIME AS OF some time.
func (s *scope) lookupJoin(j *sql.Join, left, right Node, on *expr.Expr, asOf sql.Expr) (Node, error) {
	const construct = "FOR SYSTEM_TIME AS OF"
	kind, pos := joinKinds[j.Kind], asOf.Position()
	if call, ok := asOf.(*sql.Call); !ok || call.Name != "proctime" || len(call.Args) > 0 {
		time, err := s.in(construct).value(asOf)
		if err != nil {
			return nil, err
		}
		if time.Op != expr.OpColumn || s.columns[time.Column].Time.Kind != ProcessingTime {
			return nil, sql.Unsupported(pos, construct+" a time other than proctime()").
				WithHint("ASOF JOIN finds the row of a stream that was in force at an event's time.")
		}
	}
	scan, ok := right.(*Scan)
	switch {
	case j.AsOf:
		return nil, sql.Unsupported(pos, "ASOF JOIN with "+construct)
	case !ok || scan.Relation.Kind == sql.StreamObject:
		return nil, sql.Unsupported(pos, construct+" on anything but a table or a view")
	case !left.Shape().AppendOnly:
		return nil, sql.Unsupported(pos, construct+" for rows that can change").
			WithDetail("A row could not be retracted, because the table would no longer say the same.")
	}
	scan.LookedUp = true
	return &LookupJoin{Join{Left: left, Right: right, Kind: kind, On: on, Once: !s.continuous}}, checkPlain(kind, on, construct, j.Pos)
}

func (b *binder) asOfJoin(kind JoinKind, left, right Node, on *expr.Expr, pos sql.Pos) (Node, error) {
	if err := checkPlain(kind, on, "ASOF JOIN", pos); err != nil {
		return nil, err
	}
	if !left.Shape().AppendOnly || !right.Shape().AppendOnly {
		return nil, sql.Unsupported(pos, "ASOF JOIN over rows that can change").
			WithHint("To look a row up in a table as it is now, write JOIN t FOR SYSTEM_TIME AS OF proctime().")
	}
	n := &AsOfJoin{Join{Left: left, Right: right, Kind: kind, Once: !b.continuous, zone: b.Zone}}
	at := n.split()
	var keys, inequalities []*expr.Expr
	for _, c := range on.Conjuncts() {
		_, _, isKey := at.equality(c)
		switch {
		case isKey:
			keys = append(keys, c)
		case at.isInequality(c):
			inequalities = append(inequalities, c)
		case !at.reads(c, Left) && !c.Volatile():
			n.Right = &Filter{n.Right, at.own(c)}
		case !at.reads(c, Right) && !c.Volatile() && kind == InnerJoin:
			n.Left = &Filter{n.Left, c}
		default:
			return nil, sql.Unsupported(pos, "this condition in ASOF JOIN").
				WithHint("ON takes equalities between the sides, one inequality, and conditions on the right side.")
		}
	}
	if len(inequalities) != 1 {
		return nil, sql.Errorf(sql.FeatureNotSupported, "ASOF JOIN needs exactly one inequality between its sides").At(pos).
			WithHint("Compare their times with <, <=, > or >=.")
	}
	if t := inequalities[0].Args[0].Type; vector.LayoutOf(t) != vector.IntLayout {
		return nil, sql.Unsupported(pos, "ASOF JOIN by type "+t.Kind.String()).WithHint("Compare times, dates or integers.")
	}
	n.On = and(append(keys, inequalities...))
	m, near := n.Matching()
	for side, s := range m.Sides {
		if b.continuous && s.Time < 0 && !s.Bounded {
			return nil, sql.Errorf(sql.InvalidObjectDefinition, "%s has no watermark, so ASOF JOIN would never answer", near.Times[side].Format(s.Names())).
				At(pos).WithHint("Compare columns that have WATERMARK FOR in their streams' declarations.")
		}
	}
	return n, nil
}
