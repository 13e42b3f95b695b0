package sql

import "strconv"

// matchRecognize reads the clause's parentheses and its alias. TiDB has nothing that could
// carry it, so each expression in it is parsed by itself.
func (c *cursor) matchRecognize(pos Pos, input TableExpr) *MatchRecognize {
	m := &MatchRecognize{Pos: pos, Input: input}
	c.expect("(")
	if c.accept("partition") {
		c.expect("by")
		m.PartitionBy = commaList(c, c.parseExpr)
	}
	if c.accept("order") {
		c.expect("by")
		m.OrderBy = commaList(c, c.patternOrder)
	}
	if c.accept("measures") {
		m.Measures = commaList(c, c.measure)
	}
	c.refuse("ALL ROWS PER MATCH", "all", "rows")
	if c.accept("one") {
		c.expect("row", "per", "match")
	}
	if c.accept("after") {
		c.expect("match", "skip")
		m.Skip, m.SkipTo = c.skipStrategy()
	}
	c.expect("pattern")
	m.Pattern = c.rowPattern()
	if c.accept("within") {
		m.Within = c.parseExpr()
	}
	if c.accept("subset") {
		m.Subsets = commaList(c, func() Subset {
			name := c.ident()
			c.expect("=")
			return Subset{Name: name, Variables: c.identList()}
		})
	}
	if c.accept("define") {
		m.Define = commaList(c, func() VariableDefinition {
			name := c.ident()
			c.expect("as")
			return VariableDefinition{Variable: name, Condition: c.parseExpr()}
		})
	}
	c.expect(")")
	m.Alias = c.tableAlias()
	return m
}

func (c *cursor) patternOrder() OrderItem {
	item := OrderItem{Expr: c.parseExpr(), Descending: c.acceptAny("asc", "desc") == "desc"}
	if item.NullsFirst = item.Descending; c.accept("nulls") {
		item.NullsFirst = c.expectAny("first", "last") == "first"
	}
	return item
}

func (c *cursor) measure() SelectItem {
	// With one row for a match, these two mean the same.
	if t := c.peek(0); (t.is("final") || t.is("running")) && c.peek(1).isName() && c.peek(2).is("(") {
		c.skip(1)
	}
	e := c.parseExpr()
	if c.at("pattern", "(") || c.at("one", "row") || c.at("after", "match") || c.at(",") {
		fail(c.unexpected().WithHint("Give the measure a name with AS."))
	}
	if c.accept("as") {
		return SelectItem{Expr: e, Alias: c.label().Name}
	}
	return SelectItem{Expr: e, Alias: c.ident().Name}
}

func (c *cursor) skipStrategy() (Skip, Ident) {
	if c.expectAny("past", "to") == "past" {
		c.expect("last", "row")
		return SkipPastLastRow, Ident{}
	}
	switch {
	case c.accept("next", "row"):
		return SkipToNextRow, Ident{}
	case c.at("first", "pattern", "(") || c.at("last", "pattern", "("): // a variable of that name
	case c.accept("first"):
		return SkipToFirst, c.ident()
	default:
		c.accept("last")
	}
	return SkipToLast, c.ident()
}

// rowPattern reads a pattern in parentheses. The lexer has run symbols such as +? and *|
// together, so they get a cursor on which each is a token.
func (c *cursor) rowPattern() *RowPattern {
	if !c.at("(") || c.peek(0).span == 0 {
		c.expect("(")
		fail(c.syntaxErrorAt(c.tokens[len(c.tokens)-1]))
	}
	length, inner := c.pastGroup(0), &cursor{script: c.script}
	for _, t := range c.tokens[c.index : c.index+length] {
		if t.kind != operatorToken {
			inner.tokens = append(inner.tokens, t)
			continue
		}
		for at := t.start; at < t.end; at++ {
			inner.tokens = append(inner.tokens, token{kind: operatorToken, text: c.script[at : at+1], start: at, end: at + 1})
		}
	}
	inner.tokens = append(inner.tokens, c.tokens[len(c.tokens)-1])
	c.skip(length)
	return inner.patternGroup()
}

func (c *cursor) patternGroup() *RowPattern {
	group := &RowPattern{Pos: c.pos(), Alternatives: true, Min: 1, Max: 1}
	for c.expect("("); len(group.Parts) == 0 || c.accept("|"); {
		sequence := &RowPattern{Pos: c.pos(), Min: 1, Max: 1}
		for len(sequence.Parts) == 0 || !c.at("|") && !c.at(")") {
			sequence.Parts = append(sequence.Parts, c.patternFactor())
		}
		group.Parts = append(group.Parts, sequence)
	}
	if c.expect(")"); len(group.Parts) == 1 {
		return group.Parts[0]
	}
	return group
}

func (c *cursor) patternFactor() *RowPattern {
	c.refuse("PERMUTE", "permute", "(")
	c.refuse("an anchor in a pattern", "^")
	c.refuse("an exclusion in a pattern", "{", "-")
	p := &RowPattern{Pos: c.pos()}
	if c.at("(") {
		p = c.patternGroup()
	} else {
		p.Variable = c.ident().Name
	}
	switch pos := c.pos(); {
	case c.accept("*"):
		p.Min, p.Max = 0, NoMaximum
	case c.accept("+"):
		p.Min, p.Max = 1, NoMaximum
	case c.accept("?"):
		p.Min, p.Max = 0, 1
	case !c.at("{", "-") && c.accept("{"):
		if p.Min, p.Max = c.repetitions(); p.Max != NoMaximum && p.Max < max(p.Min, 1) {
			fail(Errorf(SyntaxError, "the upper bound of a quantifier must be at least %d", max(p.Min, 1)).At(pos))
		}
	default:
		p.Min, p.Max = 1, 1
		return p
	}
	p.Reluctant = c.accept("?")
	return p
}

// repetitions reads n}, n,}, n,m} or ,m}.
func (c *cursor) repetitions() (least, most int) {
	count := func() int {
		n, err := strconv.ParseInt(c.peek(0).text, 10, 32)
		if err != nil || c.peek(0).kind != numberToken {
			fail(c.unexpected())
		}
		c.skip(1)
		return int(n)
	}
	if !c.at(",") {
		least = count()
	}
	switch {
	case !c.accept(","):
		most = least
	case c.at("}"):
		most = NoMaximum
	default:
		most = count()
	}
	c.expect("}")
	return least, most
}
