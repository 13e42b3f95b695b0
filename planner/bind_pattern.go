package planner

import (
	"maps"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// matching is a MATCH_RECOGNIZE that is being bound.
type matching struct {
	*Match
	clause *sql.MatchRecognize
	// from has the columns of the clause's input, and below arranges them for the Match.
	from  *scope
	below *Project
	// sets has the pattern's variables and subsets.
	sets map[string]VariableSet
}

// pattern binds MATCH_RECOGNIZE.
func (b *binder) pattern(t sql.TableExpr) (Node, *scope, error) {
	clause := t.(*sql.MatchRecognize)
	input, from, err := b.from(clause.Input)
	if err != nil {
		return nil, nil, err
	}
	if !input.Shape().AppendOnly {
		return nil, nil, sql.Unsupported(clause.Pos, "MATCH_RECOGNIZE over rows that can change")
	}
	m := &matching{clause: clause, from: from, below: &Project{Input: input}, sets: map[string]VariableSet{}}
	m.Match = &Match{Input: m.below, Skip: clause.Skip}
	for _, bind := range []func() error{m.partitionBy, m.orderBy, m.within, m.variables, m.skipTo, m.define} {
		if err := bind(); err != nil {
			return nil, nil, err
		}
	}
	out, err := m.measures()
	if err != nil {
		return nil, nil, err
	}
	m.lastsForever = m.Within == 0 && m.Partition > 0 && !input.Shape().Bounded
	return aliased(out, b.scopeOf(out, ""), clause.Alias)
}

// key adds an expression of PARTITION BY or ORDER BY to the Match's input.
func (m *matching) key(written sql.Expr, clause string) error {
	e, err := m.from.in(clause).value(written)
	if err != nil {
		return err
	}
	m.below.Exprs, m.below.Names = append(m.below.Exprs, canonical(e)), append(m.below.Names, label(written))
	return checkPatternExpr(e, clause, written.Position())
}

// checkPatternExpr refuses what cannot be computed again and again for a row.
func checkPatternExpr(e *expr.Expr, clause string, pos sql.Pos) error {
	switch {
	case e.Volatile():
		return sql.Unsupported(pos, "now() or random() in the "+clause+" of MATCH_RECOGNIZE")
	case expr.Holds[expr.Placeholder](e):
		return sql.Unsupported(pos, "a subquery or an outer query's column in the "+clause+" of MATCH_RECOGNIZE")
	}
	return nil
}

func (m *matching) partitionBy() error {
	for _, written := range m.clause.PartitionBy {
		keys := []sql.Expr{written}
		if row, ok := written.(*sql.Row); ok {
			keys = row.Fields
		}
		for _, key := range keys {
			if err := m.key(key, "PARTITION BY"); err != nil {
				return err
			}
		}
	}
	m.Partition = len(m.below.Exprs)
	return nil
}

func (m *matching) orderBy() error {
	items, in := m.clause.OrderBy, m.below.Input.Shape()
	if len(items) == 0 {
		return sql.Errorf(sql.SyntaxError, "MATCH_RECOGNIZE needs ORDER BY").At(m.clause.Pos).
			WithHint("Order by a column that has a watermark, or by proctime().")
	}
	first, pos := items[0], items[0].Expr.Position()
	advance, isTimestamp := Time{Kind: ProcessingTime}, true
	if call, ok := first.Expr.(*sql.Call); !ok || call.Name != "proctime" || len(call.Args) > 0 {
		e, err := m.from.in("ORDER BY").value(first.Expr)
		if err != nil {
			return err
		}
		advance, isTimestamp = in.timeOf(e), e.Type.Kind.IsTimestamp()
	}
	switch endless := m.from.continuous && !in.Bounded; {
	case first.Descending && (endless || advance.Kind == ProcessingTime):
		return sql.Unsupported(pos, "MATCH_RECOGNIZE in descending order of time")
	case advance.Kind == ProcessingTime && len(items) > 1:
		return sql.Unsupported(items[1].Expr.Position(), "a second ORDER BY key after processing time")
	case advance.Kind == ProcessingTime && !arrivesInOrder(m.below.Input):
		return sql.Unsupported(pos, "MATCH_RECOGNIZE in processing time over rows that come in no fixed order")
	case advance.Kind == ProcessingTime:
		m.Time = Clock
		return nil
	case advance.Kind == NoTime && endless:
		return sql.Errorf(sql.InvalidObjectDefinition, "the ORDER BY of MATCH_RECOGNIZE has no watermark, so no row would ever be matched").At(pos).
			WithHint("Order by a stream's column that has WATERMARK FOR in its declaration, a window's bound, or proctime().")
	case isTimestamp && !first.Descending:
		m.Time = m.Partition
	default:
		m.Time = Untimed
	}
	for _, item := range items {
		if err := m.key(item.Expr, "ORDER BY"); err != nil {
			return err
		}
		m.Orders = append(m.Orders, vector.Order{Descending: item.Descending, NullsFirst: item.NullsFirst})
	}
	// The rows' values break the ties that are left.
	for column := range in.Columns {
		m.place(column)
	}
	return nil
}

// place returns where a column of the clause's input is in that of the Match.
func (m *matching) place(column int) int {
	c := m.from.columns[column]
	e := expr.Column(column, c.Type)
	if at := slices.IndexFunc(m.below.Exprs, e.Equal); at >= 0 {
		return at
	}
	m.below.Exprs, m.below.Names = append(m.below.Exprs, e), append(m.below.Names, c.Name)
	return len(m.below.Exprs) - 1
}

// field returns the Term.Field of a column of the clause's input.
func (m *matching) field(column int) int {
	place := m.place(column)
	if !slices.Contains(m.Read, place) {
		m.Read = append(m.Read, place)
	}
	return slices.Index(m.Read, place)
}

func (m *matching) within() (err error) {
	written := m.clause.Within
	if written == nil {
		return nil
	}
	if m.Time == Untimed {
		return sql.Errorf(sql.DatatypeMismatch, "WITHIN needs rows in ascending order of a timestamp").At(written.Position())
	}
	if m.Within, err = m.from.duration(written, "WITHIN"); err == nil && m.Within <= 0 {
		return sql.Errorf(sql.InvalidParameterValue, "the interval of WITHIN must be greater than zero").At(written.Position())
	}
	return err
}

func (m *matching) variables() (err error) {
	names := variablesOf(m.clause.Pattern, nil)
	if m.Program, err = compilePattern(m.clause.Pattern, names); err != nil {
		return err
	}
	for i, name := range names {
		m.Variables, m.sets[name] = append(m.Variables, Variable{Name: name, Condition: expr.Bool(true)}), 1<<i
	}
	for _, subset := range m.clause.Subsets {
		if m.sets[subset.Name.Name] != 0 {
			return sql.Errorf(sql.DuplicateAlias, "pattern variable %q is declared twice", subset.Name.Name).At(subset.Name.Pos)
		}
		for _, member := range subset.Variables {
			if !slices.Contains(names, member.Name) {
				return m.undefined(member)
			}
			m.sets[subset.Name.Name] |= m.sets[member.Name]
		}
	}
	return nil
}

func (m *matching) undefined(variable sql.Ident) error {
	return sql.Errorf(sql.UndefinedObject, "%q is not a variable of the pattern", variable.Name).At(variable.Pos).
		Suggest(variable.Name, slices.Sorted(maps.Keys(m.sets)))
}

func (m *matching) skipTo() error {
	target := m.clause.SkipTo
	if target.Name == "" {
		return nil
	}
	if m.SkipTo = m.sets[target.Name]; m.SkipTo == 0 {
		return m.undefined(target)
	}
	takes := func(s PatternStep) bool { return (s.Kind == Take || s.Kind == Grab) && m.SkipTo.Has(s.Variable) }
	steps, start := m.Program.Steps, m.Program.Start
	takesMore := slices.ContainsFunc(slices.Delete(slices.Clone(steps), start, start+1), takes)
	if steps[start].Kind == Take && takes(steps[start]) && (m.Skip == sql.SkipToFirst || !takesMore) {
		return sql.Errorf(sql.InvalidObjectDefinition, "AFTER MATCH SKIP would find the same match again, since %q is its first row", target.Name).
			At(target.Pos).WithHint("Write AFTER MATCH SKIP TO NEXT ROW.")
	}
	return nil
}

func (m *matching) define() error {
	defined := map[string]bool{}
	for _, d := range m.clause.Define {
		at := slices.IndexFunc(m.Variables, func(v Variable) bool { return v.Name == d.Variable.Name })
		switch {
		case at < 0:
			return m.undefined(d.Variable)
		case defined[d.Variable.Name]:
			return sql.Errorf(sql.DuplicateAlias, "pattern variable %q is defined twice", d.Variable.Name).At(d.Variable.Pos)
		}
		defined[d.Variable.Name] = true
		v := &m.Variables[at]
		condition, err := m.scope("DEFINE", &v.Terms, 0).condition(d.Condition, "DEFINE")
		if err != nil {
			return err
		}
		if err := checkPatternExpr(condition, "DEFINE", d.Condition.Position()); err != nil {
			return err
		}
		v.Condition = condition
	}
	return nil
}

func (m *matching) measures() (Node, error) {
	shape := m.Shape()
	out := &Project{Input: m.Match, Exprs: shape.references(), Names: shape.Names()}
	for _, item := range m.clause.Measures {
		e, err := m.scope("MEASURES", &m.Measures, m.Partition).value(item.Expr)
		if err != nil {
			return nil, err
		}
		if expr.Holds[expr.Placeholder](e) {
			return nil, sql.Unsupported(item.Expr.Position(), "a subquery or an outer query's column in the MEASURES of MATCH_RECOGNIZE")
		}
		out.Exprs, out.Names = append(out.Exprs, e), append(out.Names, item.Alias)
	}
	if len(out.Exprs) == 0 {
		return nil, sql.Errorf(sql.SyntaxError, "MATCH_RECOGNIZE needs MEASURES or PARTITION BY, to have any columns").At(m.clause.Pos)
	}
	return out, nil
}
