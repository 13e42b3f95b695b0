package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Insert is a bound INSERT.
type Insert struct {
	// Rows has every column of the target, with NULL in those that are computed.
	Rows *Plan
	// OnConflict is nil if a duplicate key is an error.
	OnConflict *Conflict
	Returning  *Returning
}

// Conflict is what to do with a row whose key is taken. Its expressions read the
// columns of the row in the table and then those of the new one.
type Conflict struct {
	// Set has an expression for every column, or is nil for DO NOTHING.
	Set   []*expr.Expr
	Where *expr.Expr
}

// Insert binds an INSERT into d.
func (c *Context) Insert(insert *sql.Insert, d *Definition, options Options) (*Insert, error) {
	b := &binder{Context: c, options: options}
	targets, err := d.Targets(insert.Columns)
	if err != nil {
		return nil, err
	}
	source, err := b.insertSource(insert, d, targets)
	if err != nil {
		return nil, err
	}
	row := mapped(sequence(len(d.Columns)), d.DefaultOf)
	for i, ref := range source.Shape().references() {
		if row[targets[i]], err = b.newScope().assign(ref, d.Columns[targets[i]], insert.Source.Pos); err != nil {
			return nil, err
		}
	}
	bound := &Insert{}
	if bound.Rows, err = b.finish(&Project{Input: source, Exprs: row, Names: d.Names()}, Unlimited); err != nil {
		return nil, err
	}
	if insert.OnConflict != nil {
		if bound.OnConflict, err = b.onConflict(insert, d); err != nil {
			return nil, err
		}
	}
	bound.Returning, err = b.rowScope(d, insert.Alias).returning(insert.Returning)
	return bound, err
}

// Supplied lists the columns that a write or a connector supplies: all that are not
// computed.
func (d *Definition) Supplied() []int {
	return slices.DeleteFunc(sequence(len(d.Columns)), func(c int) bool { return d.Rules[c].Computed != nil })
}

// Targets returns the columns that a write names or, if it names none, all that
// can be written.
func (d *Definition) Targets(names []sql.Ident) ([]int, error) {
	if len(names) == 0 {
		return d.Supplied(), nil
	}
	targets, err := d.columns(names)
	for i, column := range targets {
		if d.Rules[column].Computed != nil {
			return nil, sql.Errorf(sql.GeneratedAlways, "cannot write to column %q", names[i].Name).At(names[i].Pos).
				WithDetail("Column %q is computed.", names[i].Name)
		}
	}
	return targets, err
}

// DefaultOf returns what a column holds when a write leaves it out.
func (d *Definition) DefaultOf(column int) *expr.Expr {
	if e := d.Rules[column].Default; e != nil {
		return e
	}
	return expr.Null(d.Columns[column].Type)
}

func (b *binder) insertSource(insert *sql.Insert, d *Definition, targets []int) (Node, error) {
	q := insert.Source
	checkWidth := func(width int) error {
		if width > len(targets) {
			return sql.Errorf(sql.SyntaxError, "INSERT has more expressions than target columns").At(q.Pos)
		}
		if width < len(insert.Columns) {
			return sql.Errorf(sql.SyntaxError, "INSERT has more target columns than expressions").At(insert.Columns[width].Pos)
		}
		return nil
	}
	values, ok := q.Body.(*sql.Values)
	if !ok || len(q.OrderBy) > 0 || q.Limit != nil || q.Offset != nil {
		n, err := b.queryInto(q, mapped(targets, func(c int) sql.Type { return d.Columns[c].Type }))
		if err != nil {
			return nil, err
		}
		return n, checkWidth(len(n.Shape().Columns))
	}
	if err := checkRowLengths(values); err != nil {
		return nil, err
	}
	if err := checkWidth(len(values.Rows[0])); err != nil {
		return nil, err
	}
	return b.insertValues(values, d, targets[:len(values.Rows[0])])
}

// insertValues binds the VALUES of an INSERT, whose cells take the types of their columns.
func (b *binder) insertValues(values *sql.Values, d *Definition, targets []int) (Node, error) {
	literals := &Values{Rows: vector.NewBatch(make([]*vector.Vector, len(targets)), len(values.Rows))}
	s, bound, waits := b.newScope().in("VALUES"), make([][]*expr.Expr, len(targets)), false
	for i, target := range targets {
		cells := mapped(values.Rows, func(row []sql.Expr) sql.Expr { return row[i] })
		literals.Names = append(literals.Names, d.Columns[target].Name)
		if v, ok := b.literalColumn(cells, d.Columns[target].Type); ok {
			literals.Rows.Columns[i] = v
			continue
		}
		for _, cell := range cells {
			e, err := s.written(cell, d, target)
			if err != nil {
				return nil, err
			}
			bound[i], waits = append(bound[i], e), waits || expr.Holds[expr.Placeholder](e)
		}
	}
	for i, v := range literals.Rows.Columns {
		var err error
		if waits && v != nil {
			bound[i] = mapped(sequence(v.Len()), func(row int) *expr.Expr { return expr.Constant(v.Take([]int32{int32(row)})) })
		} else if !waits && v == nil {
			literals.Rows.Columns[i], err = b.evaluateAll(bound[i], mapped(values.Rows, func(row []sql.Expr) sql.Expr { return row[i] }))
		}
		if err != nil {
			return nil, err
		}
	}
	if waits {
		return b.rowsOf(values, bound, literals.Names)
	}
	return literals, nil
}

// literalColumn reads literals straight into a column, as bulk inserts mostly
// allow. It leaves everything else, errors included, to the general way.
func (b *binder) literalColumn(cells []sql.Expr, t sql.Type) (*vector.Vector, bool) {
	column, zone := vector.NewBuilder(t, len(cells)), value.NewZone(b.Zone)
	for _, cell := range cells {
		l, ok := cell.(*sql.Literal)
		switch {
		case ok && l.Kind == sql.NullLiteral:
			column.AppendNull()
		case !ok,
			l.Kind == sql.NumberLiteral && !t.Kind.IsNumber(),
			l.Kind == sql.NumberLiteral && strings.Trim(l.Text, "0.") == "-", // a number has no sign of zero
			l.Kind == sql.BooleanLiteral && t.Kind != sql.Boolean,
			column.AppendText([]byte(l.Text), zone) != nil:
			return nil, false
		}
	}
	return column.Finish(), true
}

// written binds an expression, or DEFAULT, that is written to a column.
func (s *scope) written(e sql.Expr, d *Definition, column int) (*expr.Expr, error) {
	if _, ok := e.(*sql.Default); ok {
		return d.DefaultOf(column), nil
	}
	return s.assigned(e, d.Columns[column])
}

func (b *binder) onConflict(insert *sql.Insert, d *Definition) (*Conflict, error) {
	on := insert.OnConflict
	named, err := d.columns(on.Columns)
	if err != nil {
		return nil, err
	}
	if name := on.Constraint.Name; name != "" {
		if named = slices.Clone(d.Key); len(named) == 0 || name != d.KeyConstraint() {
			return nil, sql.Errorf(sql.UndefinedObject, "constraint %q for table %q does not exist", name, d.LocalName()).At(on.Constraint.Pos)
		}
	}
	if len(named) == 0 && len(on.Set) > 0 {
		return nil, sql.Errorf(sql.SyntaxError, "ON CONFLICT DO UPDATE requires the columns of the key").At(on.Pos)
	}
	if slices.Sort(named); len(named) > 0 && !slices.Equal(named, slices.Sorted(slices.Values(d.Key))) {
		return nil, sql.Errorf(sql.InvalidColumnReference,
			"there is no unique or exclusion constraint matching the ON CONFLICT specification").At(on.Pos)
	}
	conflict := &Conflict{Where: expr.Bool(true)}
	if len(on.Set) == 0 {
		return conflict, nil
	}
	s := b.rowScope(d, insert.Alias).add("excluded", d.Columns, true)
	if conflict.Set, err = s.assignments(on.Set, d); err == nil && on.Where != nil {
		conflict.Where, err = s.in("WHERE").condition(on.Where, "WHERE")
	}
	if err != nil {
		return nil, err
	}
	return conflict, checkAllScalar(append(slices.Clip(conflict.Set), conflict.Where), "ON CONFLICT")
}

func checkAllScalar(exprs []*expr.Expr, place string) (err error) {
	for _, e := range exprs {
		err = cmp.Or(err, checkScalar(e, place))
	}
	return err
}

func (b *binder) rowScope(d *Definition, alias string) *scope {
	if alias == "" {
		alias = d.LocalName()
	}
	return b.newScope().add(alias, d.Columns, false).in("UPDATE")
}

// assignments returns a row of d after SET.
func (s *scope) assignments(set []sql.Assignment, d *Definition) ([]*expr.Expr, error) {
	targets, err := d.Targets(mapped(set, func(a sql.Assignment) sql.Ident { return a.Column }))
	if err != nil {
		return nil, err
	}
	row := d.references()
	for i, a := range set {
		if row[targets[i]], err = s.written(a.Value, d, targets[i]); err != nil {
			return nil, err
		}
	}
	return row, nil
}
