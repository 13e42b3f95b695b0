package sql

// from rewrites the list after FROM.
func (r *rewriter) from() {
	r.nest(func() (links int) {
		r.list(func() {
			_, joins := r.joinedTables()
			links += joins + 1
		})
		return links - 1
	})
}

// joinedTables rewrites a table with the joins that follow it. It returns the
// outermost, if there are any, and their number.
//
// Every join becomes LEFT JOIN ... ON mN(condition), with the real kind in the
// leaf. It is the one form whose nesting MySQL reads as PostgreSQL does: where
// ON is optional, TiDB regroups the tables.
func (r *rewriter) joinedTables() (outermost *Join, joins int) {
	var pending []*Join // in a JOIN b JOIN c ON p ON q, two wait for a condition
	outermost = r.table()
	for {
		join := r.joinOperator()
		switch {
		case join != nil:
			if joins++; len(pending) == 0 {
				outermost = join
			}
			if len(pending) == maxDepth {
				fail(tooDeep(join.Pos))
			}
			r.write("LEFT JOIN")
			r.table()
			if join.Kind == CrossJoin || join.Natural {
				r.write("ON")
				r.leaf(join)
			} else {
				pending = append(pending, join)
			}
		case len(pending) > 0:
			r.joinCondition(pending[len(pending)-1])
			pending = pending[:len(pending)-1]
		default:
			return outermost, joins
		}
	}
}

var outerJoins = map[string]JoinKind{"left": LeftJoin, "right": RightJoin, "full": FullJoin}

// joinOperator reads the keywords up to JOIN, or returns nil.
func (c *cursor) joinOperator() *Join {
	start := c.index
	join := Join{Pos: c.pos(), Kind: InnerJoin}
	if c.accept("cross") {
		join.Kind = CrossJoin
	} else {
		join.Natural = c.accept("natural")
		join.AsOf = !join.Natural && c.accept("asof")
		if kind, ok := outerJoins[c.acceptAny("inner", "left", "right", "full")]; ok {
			join.Kind = kind
			c.accept("outer")
		}
	}
	if c.index == start && !c.at("join") {
		return nil
	}
	c.expect("join")
	return &join
}

func (r *rewriter) joinCondition(join *Join) {
	r.write("ON")
	switch {
	case r.accept("on"):
		r.carry(join, r.expr)
	case r.accept("using"):
		join.Using = r.identList()
		r.refuse("an alias for USING", "as")
		r.leaf(join)
	default:
		err := r.unexpected()
		if err.Hint == "" {
			err = err.WithHint("A JOIN needs ON or USING. To pair all rows, write CROSS JOIN.")
		}
		fail(err)
	}
}

// table rewrites an item of FROM that is not a join, or is one in parentheses,
// which it returns.
// The leaf is the table's name if it has no children, and its alias otherwise.
func (r *rewriter) table() (join *Join) {
	pos := r.pos()
	lateral := r.accept("lateral")
	switch {
	case r.atSubquery():
		r.subquery()
		r.leaf(&Derived{Pos: pos, Lateral: lateral, Alias: r.tableAlias()})
	case r.accept("table", "("):
		f := r.tableFunction()
		r.expect(")")
		f.Alias = r.tableAlias()
	case r.atCall():
		f := r.tableFunction()
		f.Ordinality = r.accept("with", "ordinality")
		f.Alias = r.tableAlias()
	case lateral:
		fail(r.unexpected())
	case r.accept("("):
		r.write("(")
		r.nest(func() (joins int) {
			join, joins = r.joinedTables()
			return joins
		})
		r.expect(")")
		r.write(")")
		if join != nil && join.Alias.Name == "" {
			join.Alias = r.tableAlias()
		}
		r.refuse("MATCH_RECOGNIZE over a join that is not in a subquery", "match_recognize")
	default:
		r.namedTable()
	}
	if pos := r.pos(); r.accept("match_recognize") {
		// Whatever kind of table it follows, that table's leaf was the last.
		last := len(r.leaves) - 1
		r.leaves[last] = r.matchRecognize(pos, r.leaves[last].(TableExpr))
	}
	r.refuse("TABLESAMPLE", "tablesample")
	return join
}

func (r *rewriter) namedTable() {
	r.refuse("ROWS FROM", "rows", "from")
	var table *Table
	if file := r.file(); file != nil {
		table = file.Table()
	} else {
		table = &Table{Name: r.tableName()}
	}
	if r.accept("for", "system_time") {
		r.expect("as", "of")
		r.write("(SELECT")
		r.expr()
		r.write(")")
	}
	table.Alias = r.tableAlias()
	r.leaf(table)
}

// tableName reads [ONLY] name. No table inherits, so ONLY changes nothing.
func (c *cursor) tableName() Name {
	c.accept("only")
	if c.peek(0).in(reserved) && !c.peek(0).in(valueFunctions) {
		// More likely a missing name than one that needs quotes.
		fail(c.unexpected())
	}
	return c.objectName()
}

func (c *cursor) tableAlias() Alias {
	name := c.aliasName(c.ident)
	alias := Alias{Pos: name.Pos, Name: name.Name}
	if name.Name != "" && c.at("(") {
		c.expect("(")
		alias.Columns = commaList(c, func() string {
			column := c.ident()
			if c.atBareAlias() {
				fail(Unsupported(column.Pos, "a column definition list").WithHint("To take JSON apart by types, cast it to a STRUCT."))
			}
			return column.Name
		})
		c.expect(")")
	}
	return alias
}

// tableFunction rewrites a call in FROM as (SELECT m0(arguments)) m1, with
// the function as the second leaf.
func (r *rewriter) tableFunction() *TableFunction {
	f := &TableFunction{Pos: r.pos(), Name: r.functionName()}
	r.write("(SELECT")
	r.carry(nil, func() {
		r.listUntil(")", func() {
			r.argument(func() { r.tableArgument(f) })
		})
	})
	r.write(")")
	r.leaf(f)
	return f
}

// tableArgument rewrites an expression, or Flink's DESCRIPTOR(column) or
// TABLE name [PARTITION BY columns].
func (r *rewriter) tableArgument(f *TableFunction) {
	switch {
	case r.accept("descriptor", "("):
		r.expr()
		r.expect(")")
		return
	case !r.accept("table"):
		r.expr()
	case r.at("("):
		r.subqueryExpr(r.pos(), ScalarSubquery)
	default:
		r.leaf(r.columnRef())
	}
	if r.accept("partition") {
		r.expect("by")
		column := func() Expr { return r.columnRef() }
		if r.accept("(") {
			f.PartitionBy = commaList(r.cursor, column)
			r.expect(")")
		} else {
			f.PartitionBy = []Expr{column()}
		}
	}
}
