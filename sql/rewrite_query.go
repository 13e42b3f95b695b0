package sql

import "strings"

// startsQuery reports whether a query's first keyword is n places ahead.
func (c *cursor) startsQuery(n int) bool {
	t, next := c.peek(n), c.peek(n+1)
	return t.is("select") || t.is("with") || t.is("values") && next.is("(") || t.is("table") && !next.is("(")
}

// atSubquery reports whether a query in parentheses comes next. It takes more
// than the first keyword to tell: ((SELECT 1) LIMIT 1) is one, and
// ((SELECT 1) + 1) is not.
func (c *cursor) atSubquery() bool {
	if !c.peek(0).is("(") {
		return false
	}
	n := 1
	for ; c.peek(n).is("("); n++ {
		if after := c.peek(c.pastGroup(n)); !after.is(")") && !after.in(queryContinuations) {
			return false
		}
	}
	return c.startsQuery(n)
}

func (r *rewriter) subquery() {
	r.expect("(")
	r.write("(")
	r.query()
	r.expect(")")
	r.write(")")
}

// query rewrites a query. It always ends in an ORDER BY, whose first item is the
// leaf of the *Query and whose last ones carry LIMIT and OFFSET.
func (r *rewriter) query() {
	r.nest(func() (links int) {
		query := &Query{Pos: r.pos()}
		if r.accept("with") {
			r.with()
		}
		for r.term(); r.setOperator(); r.term() {
			links++
		}
		r.write("ORDER BY")
		r.leaf(query)
		if r.accept("order") {
			r.sortKeys()
		}
		r.limits(query)
		r.refuse("locking rows with FOR", "for")
		return links
	})
}

func (r *rewriter) with() {
	recursive := r.peek(1).isName() && r.accept("recursive")
	r.write("WITH")
	r.list(func() {
		cte := &CTE{Name: r.ident(), Recursive: recursive}
		if r.at("(") {
			cte.Columns = r.identList()
		}
		r.expect("as")
		if !r.accept("materialized") {
			r.accept("not", "materialized")
		}
		r.leaf(cte)
		r.write("AS")
		r.refuseChange(r.peek(1))
		r.subquery()
		r.refuse("SEARCH in WITH", "search")
		r.refuse("CYCLE in WITH", "cycle")
	})
	r.refuseChange(r.peek(0))
}

func (r *rewriter) refuseChange(t token) {
	if t.is("insert") || t.is("update") || t.is("delete") {
		fail(Unsupported(t.pos(), "WITH together with "+strings.ToUpper(t.text)))
	}
}

// setOperator rewrites UNION, INTERSECT or EXCEPT, if one comes next. TiDB keeps
// no position for it, so its leaf is a term of its own: a UNION SELECT mN UNION b.
func (r *rewriter) setOperator() bool {
	pos := r.pos()
	keyword := strings.ToUpper(r.acceptAny("union", "intersect", "except"))
	if keyword == "" {
		return false
	}
	r.write(keyword + " SELECT")
	r.leaf(&SetOperation{Pos: pos, Keyword: keyword, All: r.acceptAny("all", "distinct") == "all"})
	r.write(keyword)
	return true
}

// term rewrites an operand of a set operation. Each kind is a SELECT whose first
// item is its leaf. That holds even for a query in parentheses, whose WITH or
// ORDER BY TiDB would otherwise overwrite with those outside.
func (r *rewriter) term() {
	r.write("SELECT")
	switch pos := r.pos(); {
	case r.accept("select"):
		r.selectBody(&Select{Pos: pos})
	case r.accept("values"):
		r.values(&Values{Pos: pos})
	case r.accept("table"):
		r.leaf(selectAll(r.objectName()))
	case r.at("("):
		r.carry(parenthesized{pos}, r.subquery)
	default:
		fail(r.unexpected())
	}
}

// selectAll returns SELECT * FROM name.
func selectAll(name Name) *Select {
	return &Select{Pos: name.Pos, Items: []SelectItem{{Expr: &Star{Pos: name.Pos}}}, From: &Table{Name: name}}
}

func (r *rewriter) selectBody(s *Select) {
	s.Distinct = r.acceptAny("distinct", "all") == "distinct"
	r.carry(s, func() {
		if s.Distinct && r.accept("on") {
			r.group(r.expr)
		}
	})
	if t := r.peek(0); s.Distinct || !t.endsSelectItem() && !t.is("where") || t.is(",") {
		r.write(",")
		r.list(r.selectItem)
	}
	r.refuse("SELECT INTO", "into")

	// MySQL takes some clauses only after a FROM, so there always is one.
	r.write("FROM")
	if r.accept("from") {
		r.from()
	} else {
		r.leaf(nil)
	}
	r.clauses(s)
}

func (r *rewriter) selectItem() {
	if star := r.star(); star != nil {
		r.leaf(star)
		return
	}
	r.expr()
	alias := r.aliasName(r.label)
	if t := r.peek(0); alias.Name == "" && t.in(reserved) && !t.in(labelsAfterAS) && r.peek(1).endsSelectItem() {
		alias = r.label()
	}
	if alias.Name != "" {
		r.write("AS")
		r.leaf(alias)
	}
}

// endsSelectItem reports whether a token can come right after an item of a select list, and
// not in one.
func (t token) endsSelectItem() bool {
	return t.kind == endToken || t.is(",") || t.is(")") || t.is("from") || t.in(queryContinuations)
}

// star reads *, qualifier.* or (qualifier).*, or returns nil.
func (c *cursor) star() *Star {
	n := 0
	if c.at("(") {
		return c.enclosedStar()
	}
	for c.peek(n).isLabel() && c.peek(n+1).is(".") {
		n += 2
	}
	if !c.peek(n).is("*") || c.peek(0).in(reserved) {
		return nil
	}
	star := &Star{Pos: c.pos()}
	for !c.accept("*") {
		star.Qualifier = append(star.Qualifier, c.next().text)
		c.skip(1)
	}
	return star
}

func (c *cursor) enclosedStar() *Star {
	star := &Star{Pos: c.pos()}
	for n := 1; c.peek(n).isLabel(); n += 2 {
		star.Qualifier = append(star.Qualifier, c.peek(n).text)
		if c.peek(n+1).is(")") && c.peek(n+2).is(".") && c.peek(n+3).is("*") {
			c.skip(n + 4)
			return star
		}
		if !c.peek(n + 1).is(".") {
			break
		}
	}
	return nil
}

// clauses rewrites what follows FROM, and leaves it to TiDB to check the order.
// QUALIFY travels as the last of the named windows.
func (r *rewriter) clauses(s *Select) {
	for previous := ""; ; {
		t := r.peek(0)
		keyword := r.acceptAny("where", "group", "having", "window", "qualify")
		switch keyword {
		case "":
			return
		case "where", "having":
			r.pass(t, keyword)
			r.expr()
		case "group":
			r.expect("by")
			distinct := r.acceptAny("distinct", "all") == "distinct"
			if r.pass(t, "GROUP BY"); distinct {
				r.carry(&GroupingSets{Pos: t.pos(), Keyword: "DISTINCT"}, func() { r.list(r.groupingItem) })
			} else {
				r.list(r.groupingItem)
			}
		case "window":
			r.pass(t, keyword)
			r.list(r.namedWindow)
		case "qualify":
			if previous == "window" {
				r.write(",")
			} else {
				r.pass(t, "WINDOW")
			}
			r.leaf(slot(&s.Qualify))
			r.write("AS (PARTITION BY")
			r.expr()
			r.write(")")
		}
		previous = keyword
	}
}

func (r *rewriter) groupingItem() {
	switch t := r.peek(0); {
	case r.accept("(", ")"):
		r.leaf(&Row{Pos: t.pos()})
	case r.accept("grouping", "sets"):
		r.carry(&GroupingSets{Pos: t.pos(), Keyword: "GROUPING SETS"}, func() { r.group(r.groupingItem) })
	case r.at("rollup", "(") || r.at("cube", "("):
		r.skip(1)
		r.carry(&GroupingSets{Pos: t.pos(), Keyword: strings.ToUpper(t.text)}, func() { r.group(r.expr) })
	default:
		r.expr()
	}
}

// limits rewrites LIMIT or FETCH, and OFFSET, in either order.
func (r *rewriter) limits(query *Query) {
	limited := r.limit(query)
	if r.accept("offset") {
		r.fill(&query.Offset)
		r.acceptAny("row", "rows")
		if !limited {
			r.limit(query)
		}
	}
}

func (r *rewriter) limit(query *Query) bool {
	switch pos := r.pos(); {
	case r.accept("limit"):
		if !r.accept("all") {
			r.fill(&query.Limit)
		}
		if r.at(",") {
			fail(Errorf(SyntaxError, "LIMIT #,# syntax is not supported").At(pos).
				WithHint("Use separate LIMIT and OFFSET clauses."))
		}
	case r.accept("fetch"):
		r.expectAny("first", "next")
		if r.at("row") || r.at("rows") {
			query.Limit = &Literal{Pos: pos, Kind: NumberLiteral, Text: "1"}
		} else {
			r.fill(&query.Limit)
		}
		r.expectAny("row", "rows")
		if query.WithTies = r.accept("with", "ties"); !query.WithTies {
			r.expect("only")
		}
	default:
		return false
	}
	return true
}
