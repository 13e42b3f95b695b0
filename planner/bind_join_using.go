package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// sharedColumn is a name in USING, or one that the sides of a NATURAL join have in common.
type sharedColumn struct {
	name    string
	columns [2]int
	// values are the columns as their common type.
	values   []*expr.Expr
	equality *expr.Expr
}

// sharedColumns is told how many of the scope's columns are the left side's.
func (s *scope) sharedColumns(j *sql.Join, left int) ([]sharedColumn, error) {
	find := func(name string, side Side) []int {
		return slices.DeleteFunc(s.matches(&sql.ColumnRef{Parts: []string{name}}), func(c int) bool { return (c >= left) != (side == Right) })
	}
	names := j.Using
	for _, c := range s.visible() {
		if name := s.columns[c].Name; j.Natural && c < left && len(find(name, Right)) > 0 {
			names = append(names, sql.Ident{Pos: j.Pos, Name: name})
		}
	}
	shared := make([]sharedColumn, len(names))
	for i, name := range names {
		c := &shared[i]
		if slices.ContainsFunc(shared[:i], func(o sharedColumn) bool { return o.name == name.Name }) {
			return nil, sql.Errorf(sql.DuplicateColumn, "column name %q appears more than once in USING clause", name.Name).At(name.Pos)
		}
		for side, which := range [...]string{"left", "right"} {
			switch found := find(name.Name, Side(side)); len(found) {
			case 0:
				return nil, sql.Errorf(sql.UndefinedColumn, "column %q specified in USING clause does not exist in %s table", name.Name, which).At(name.Pos)
			case 1:
				c.columns[side], c.values = found[0], append(c.values, s.reference(found[0], name.Pos))
			default:
				return nil, sql.Errorf(sql.AmbiguousColumn, "common column name %q appears more than once in %s table", name.Name, which).At(name.Pos)
			}
		}
		written, operands := &sql.ColumnRef{Pos: name.Pos}, c.values
		var err error
		if c.values, err = s.unify(operands, []sql.Expr{written, written}, "JOIN/USING"); err != nil {
			return nil, err
		}
		if c.equality, err = s.apply("=", operands...); err != nil {
			return nil, sql.ErrorAt(err, name.Pos)
		}
		c.name = name.Name
	}
	return shared, nil
}

// merge leaves one column for each shared name, before all others. Where that is not
// simply the column of one side, it is added to the join's.
func (s *scope) merge(n Node, kind JoinKind, shared []sharedColumn) Node {
	shape := n.Shape()
	p := &Project{Input: n, Exprs: shape.references(), Names: shape.Names()}
	for i := range s.columns {
		s.columns[i].place += len(shared)
	}
	for place, c := range shared {
		s.columns[c.columns[Left]].hidden, s.columns[c.columns[Right]].hidden = true, true
		merged := c.values[Left]
		if kind == FullJoin {
			merged = expr.Conditional(expr.OpCoalesce, c.values...)
		} else if kind == RightJoin || kind == InnerJoin && merged.Op != expr.OpColumn {
			merged = c.values[Right]
		}
		column := merged.Column
		if merged.Op != expr.OpColumn {
			column, p.Exprs, p.Names = len(s.columns), append(p.Exprs, merged), append(p.Names, c.name)
			s.add("", []Column{{Name: c.name, Type: merged.Type}}, false)
		}
		s.columns[column].hidden, s.columns[column].place = false, place
	}
	if len(p.Exprs) == len(shape.Columns) {
		return n
	}
	return p
}

// visible returns the columns that need no table's name, in the order of a star.
func (s *scope) visible() []int {
	columns := slices.DeleteFunc(sequence(len(s.columns)), func(c int) bool { return s.columns[c].hidden })
	slices.SortStableFunc(columns, func(a, b int) int { return s.columns[a].place - s.columns[b].place })
	return columns
}
