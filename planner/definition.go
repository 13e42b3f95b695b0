package planner

import (
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// Definition is a stream or a table as it was declared.
type Definition struct {
	Relation
	// Rules has an entry for each column.
	Rules []ColumnRules
	// EventTime is the column that has the watermark, or -1.
	EventTime int
}

// ColumnRules says where a column's values come from and what they may be.
type ColumnRules struct {
	NotNull bool
	// Default and Computed may be nil. Computed reads columns that are not
	// computed themselves.
	Default, Computed *expr.Expr
	// Metadata, if not empty, is what a connector fills the column with.
	Metadata string
}

// Define binds CREATE STREAM or CREATE TABLE.
func (c *Context) Define(create *sql.CreateRelation) (*Definition, error) {
	// Defaults and computed columns see the time of each row, not of the CREATE.
	b := &binder{Context: c, continuous: true}
	d := &Definition{Relation: Relation{Name: create.Name.Name, Kind: create.Kind}, EventTime: -1}
	d.AppendOnly = create.Kind == sql.StreamObject
	if n := len(create.Columns); n == 0 || n > maxColumns {
		return nil, sql.Errorf(sql.InvalidTableDefinition, "a %s must have from 1 to %d columns", d.Kind, maxColumns).At(create.Name.Pos)
	}
	for _, column := range create.Columns {
		if slices.Contains(d.Names(), column.Name.Name) {
			return nil, duplicateColumn(column.Name)
		}
		d.Columns = append(d.Columns, Column{Name: column.Name.Name, Type: column.Type, Varchar: column.Varchar})
		d.Rules = append(d.Rules, ColumnRules{NotNull: column.NotNull, Metadata: column.Metadata})
	}
	for i, column := range create.Columns {
		if err := b.defineColumn(d, i, column, create.Columns); err != nil {
			return nil, err
		}
	}
	if err := d.defineKey(create.PrimaryKey); err != nil {
		return nil, err
	}
	if create.Watermark == nil {
		return d, nil
	}
	return d, b.defineWatermark(d, create.Watermark)
}

// AddColumn returns a definition with one more column.
func (c *Context) AddColumn(d *Definition, def sql.ColumnDef) (*Definition, error) {
	n := len(d.Columns)
	switch {
	case slices.Contains(d.Names(), def.Name.Name):
		return nil, sql.Errorf(sql.DuplicateColumn, "column %q of %s %q already exists", def.Name.Name, d.Kind, d.Name).At(def.Name.Pos)
	case n == maxColumns:
		return nil, sql.Errorf(sql.TooManyColumns, "a %s can have at most %d columns", d.Kind, maxColumns).At(def.Name.Pos)
	}
	wider := *d
	wider.Columns = append(slices.Clip(d.Columns), Column{Name: def.Name.Name, Type: def.Type, Varchar: def.Varchar})
	wider.Rules = append(slices.Clip(d.Rules), ColumnRules{NotNull: def.NotNull, Metadata: def.Metadata})
	return &wider, (&binder{Context: c, continuous: true}).defineColumn(&wider, n, def, append(make([]sql.ColumnDef, n), def))
}

// Backfill returns what a column holds in the rows from before it was added, at the time
// when it was. It returns nil if that is a matter of chance.
func (d *Definition) Backfill(column int) *expr.Expr {
	if e := cmp.Or(d.Rules[column].Computed, d.DefaultOf(column)); !e.Any(isChance) {
		return e
	}
	return nil
}

func duplicateColumn(name sql.Ident) error {
	return sql.Errorf(sql.DuplicateColumn, "column %q specified more than once", name.Name).At(name.Pos)
}

func (b *binder) defineColumn(d *Definition, i int, def sql.ColumnDef, all []sql.ColumnDef) (err error) {
	column, rules := &d.Columns[i], &d.Rules[i]
	if def.Default != nil {
		if rules.Default, err = b.newScope().in("DEFAULT").assigned(def.Default, *column); err != nil {
			return err
		}
		return sql.ErrorAt(checkScalar(rules.Default, "DEFAULT"), def.Default.Position())
	}
	if def.Computed == nil {
		return nil
	}
	s := b.newScope().add(d.LocalName(), d.Columns, false).in("a computed column")
	if column.Type.Kind == sql.Unknown {
		rules.Computed, err = s.value(def.Computed)
	} else {
		rules.Computed, err = s.assigned(def.Computed, *column)
	}
	if err != nil {
		return err
	}
	if err := checkScalar(rules.Computed, "a computed column"); err != nil {
		return sql.ErrorAt(err, def.Computed.Position())
	}
	if rules.Computed.Reads(func(c int) bool { return c >= i && all[c].Computed != nil }) {
		return sql.Errorf(sql.InvalidObjectDefinition, "computed column %q reads a column that is computed after it", column.Name).
			At(def.Computed.Position())
	}
	inlined := d.references()
	for c, earlier := range d.Rules[:i] {
		if earlier.Computed != nil {
			inlined[c] = earlier.Computed
		}
	}
	if rules.Computed = rules.Computed.Substitute(inlined); rules.Computed.Size() > maxExprSize {
		return sql.Errorf(sql.StatementTooComplex, "expression is too complex").At(def.Computed.Position())
	}
	if column.Type = rules.Computed.Type; isProctime(rules.Computed) {
		column.Time.Kind = ProcessingTime
	}
	if err := column.Type.CheckStorable(def.Computed.Position()); err != nil {
		return err
	}
	return nil
}

// assigned binds an expression that is stored in a column.
func (s *scope) assigned(e sql.Expr, column Column) (*expr.Expr, error) {
	bound, err := s.expr(e)
	if err != nil {
		return nil, err
	}
	return s.assign(bound, column, e.Position())
}

func (s *scope) assign(e *expr.Expr, column Column, pos sql.Pos) (*expr.Expr, error) {
	if !s.canCast(e, column.Type, function.Assignment) {
		return nil, sql.Errorf(sql.DatatypeMismatch, "column %q is of type %s but expression is of type %s",
			column.Name, column.Type, e.Type).At(pos).WithHint("You will need to rewrite or cast the expression.")
	}
	return s.cast(e, column.Type, function.Assignment, pos)
}

func (d *Definition) column(name sql.Ident) (int, error) {
	if i := slices.Index(d.Names(), name.Name); i >= 0 {
		return i, nil
	}
	return 0, sql.Errorf(sql.UndefinedColumn, "column %q of %s %q does not exist", name.Name, d.Kind, d.Name).
		At(name.Pos).Suggest(name.Name, d.Names())
}

// columns resolves a list of distinct columns.
func (d *Definition) columns(names []sql.Ident) ([]int, error) {
	var columns []int
	for _, name := range names {
		i, err := d.column(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(columns, i) {
			return nil, duplicateColumn(name)
		}
		columns = append(columns, i)
	}
	return columns, nil
}

func (d *Definition) defineKey(names []sql.Ident) (err error) {
	if len(names) > 0 && d.Kind == sql.StreamObject {
		return sql.Errorf(sql.InvalidTableDefinition, "a stream cannot have a primary key").At(names[0].Pos).
			WithHint("A stream only grows. Use CREATE TABLE for rows that replace each other.")
	}
	d.Key, err = d.columns(names)
	for i, column := range d.Key {
		t := d.Columns[column].Type
		if t.Contains(sql.Kind.IsJSON) {
			return sql.Unsupported(names[i].Pos, "JSON in a primary key").
				WithDetail("Values that are equal, such as 1.0 and 1, can be stored differently.")
		}
		if d.Rules[column].NotNull = true; t.Contains(func(k sql.Kind) bool { return k == sql.Interval }) {
			return sql.Unsupported(names[i].Pos, "an interval in a primary key").
				WithDetail("Intervals that are equal, such as 1 day and 24 hours, can be stored differently.")
		}
	}
	return err
}

func (b *binder) defineWatermark(d *Definition, def *sql.WatermarkDef) error {
	if d.Kind != sql.StreamObject {
		return sql.Errorf(sql.InvalidTableDefinition, "a table cannot have a watermark").At(def.Column.Pos).
			WithHint("Use CREATE STREAM for events.")
	}
	i, err := d.column(def.Column)
	if err != nil {
		return err
	}
	column := &d.Columns[i]
	if !column.Type.Kind.IsTimestamp() {
		return sql.Errorf(sql.DatatypeMismatch, "watermark column %q must be a timestamp, not %s", column.Name, column.Type).
			At(def.Column.Pos).WithHint("A computed column can turn it into a timestamp, and can carry the watermark.")
	}
	base, delay := def.Expr, int64(0)
	if minus, ok := base.(*sql.Operator); ok && minus.Symbol == "-" && minus.Left != nil {
		if delay, err = b.duration(minus.Right, "the watermark's delay"); err != nil {
			return err
		}
		base = minus.Left
	}
	if ref, ok := base.(*sql.ColumnRef); !ok || ref.Parts[len(ref.Parts)-1] != column.Name || delay < 0 {
		return sql.Errorf(sql.InvalidTableDefinition, "a watermark must be its column, less an interval that is not negative").
			At(def.Expr.Position()).WithHint("Write WATERMARK FOR %[1]s AS %[1]s - INTERVAL '5 seconds'.", sql.QuoteIdent(column.Name))
	}
	d.EventTime, column.Time = i, Time{Kind: EventTime, Delay: delay}
	return nil
}

// Rename gives the first columns of a view other names, and checks that no two of
// its columns have the same, and that all can be stored.
func (p *Plan) Rename(names []sql.Ident, pos sql.Pos) error {
	if len(names) > len(p.Columns) {
		return sql.Errorf(sql.SyntaxError, "CREATE VIEW specifies more column names than columns").At(names[len(p.Columns)].Pos)
	}
	p.Columns = slices.Clone(p.Columns)
	for i, name := range names {
		p.Columns[i].Name = name.Name
	}
	all := p.Names()
	for i, name := range all {
		if err := p.Columns[i].Type.CheckStorable(pos); err != nil {
			return err
		}
		if slices.Contains(all[:i], name) {
			return sql.Errorf(sql.DuplicateColumn, "column %q specified more than once", name).At(pos).
				WithHint("Give each column a name of its own with AS.")
		}
	}
	return nil
}
