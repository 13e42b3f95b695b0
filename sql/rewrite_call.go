package sql

func (c *cursor) atCall() bool {
	t := c.peek(0)
	if c.peek(1).is("(") {
		return t.isName() || t.in(reservedFunctions) || t.in(valueFunctions)
	}
	qualifies := func(n int) bool { return c.peek(n).is(".") && c.peek(n+1).isLabel() }
	return t.isName() && qualifies(1) && (c.peek(3).is("(") || qualifies(3) && c.peek(5).is("("))
}

// functionName reads a call up to its opening parenthesis. Built-in functions
// are in pg_catalog, so that schema is dropped.
func (c *cursor) functionName() string {
	if !c.atCall() {
		fail(c.unexpected())
	}
	c.skipDatabase()
	c.acceptSchema("pg_catalog")
	name := c.label().Name
	if c.accept(".") {
		name += "." + c.label().Name
	}
	c.expect("(")
	return name
}

// call rewrites a function call. ORDER BY, FILTER and OVER travel as further
// arguments.
func (r *rewriter) call() {
	first := r.peek(0)
	call := &Call{Pos: first.pos(), Name: r.functionName()}
	if call.InCatalog = first.is("pg_catalog"); first.is(call.Name) && r.specialForm(call) {
		return
	}
	r.carry(call, func() {
		sorted := r.arguments(call)
		if pos := r.pos(); r.accept("within", "group") {
			if call.Distinct || sorted {
				fail(Errorf(SyntaxError, "cannot use DISTINCT or a second ORDER BY with WITHIN GROUP").At(pos))
			}
			call.WithinGroup = true
			r.expect("(", "order")
			r.sortKeys()
			r.expect(")")
		}
		if r.accept("filter", "(") {
			r.expect("where")
			r.fill(&call.Filter)
			r.expect(")")
		}
		r.refuse("IGNORE NULLS", "ignore", "nulls")
		r.accept("respect", "nulls")
		if r.accept("over") {
			r.comma()
			r.over()
		}
	})
}

// arguments rewrites what stands in a call's parentheses, consumes the closing
// one, and reports whether there was an ORDER BY.
func (r *rewriter) arguments(call *Call) (sorted bool) {
	if call.Star = r.accept("*"); !call.Star && !r.at(")") {
		call.Distinct = r.acceptAny("distinct", "all") == "distinct"
		r.list(func() { r.argument(r.expr) })
		if sorted = r.accept("order"); sorted {
			r.sortKeys()
		}
	}
	r.expect(")")
	return sorted
}

// argument rewrites [name =>] value. The name can be a reserved word, for the
// sake of the window functions' offset.
func (r *rewriter) argument(value func()) {
	r.refuse("VARIADIC", "variadic")
	if t, next := r.peek(0), r.peek(1); t.isLabel() && (next.is("=>") || next.is(":=")) {
		r.skip(2)
		r.carry(&NamedArg{Pos: t.pos(), Name: t.text}, value)
		return
	}
	value()
}

// specialCall is the leaf of a call whose arguments are set apart by keywords.
// They travel in slots, because the call may take them in another order.
type specialCall struct {
	call *Call
	args [4]Expr // those left nil are dropped
}

// specialForm rewrites the rest of a call that has syntax of its own in the
// standard, and reports whether it was one.
func (r *rewriter) specialForm(call *Call) bool {
	var form func(*specialCall)
	switch {
	case call.Name == "extract":
		form = r.extract
	case call.Name == "position":
		form = r.position
	case call.Name == "normalize":
		form = r.normalize
	case call.Name == "trim":
		form = r.trim
	case call.Name == "substring" && r.hasKeywordArguments():
		form = r.substring
	case call.Name == "overlay" && r.hasKeywordArguments():
		form = r.overlay
	default:
		return false
	}
	s := &specialCall{call: call}
	r.carry(s, func() { form(s) })
	r.expect(")")
	return true
}

// hasKeywordArguments reports whether FROM, FOR or a SIMILAR without TO comes
// before the end of the first argument.
func (r *rewriter) hasKeywordArguments() bool {
	for n := 0; ; n = r.pastGroup(n) {
		switch t := r.peek(n); {
		case t.is("from") || t.is("for") || t.is("similar") && !r.peek(n+1).is("to"):
			return true
		case t.kind == endToken || t.is(",") || t.is(")"):
			return false
		}
	}
}

// extract rewrites "field FROM source".
func (r *rewriter) extract(s *specialCall) {
	t := r.peek(0)
	if !t.isName() && t.kind != stringToken {
		fail(r.unexpected())
	}
	r.skip(1)
	s.args[0] = &Literal{Pos: t.pos(), Kind: StringLiteral, Text: t.text}
	r.expect("from")
	r.fill(&s.args[1])
}

// position rewrites "part IN text".
func (r *rewriter) position(s *specialCall) {
	r.carry(slot(&s.args[1]), func() { r.chain("in") })
	r.expect("in")
	r.fill(&s.args[0])
}

var normalForms = wordSet("nfc nfd nfkc nfkd")

// normalForm reads the name of one, if it is there.
func (r *rewriter) normalForm() []Expr {
	t := r.peek(0)
	if !t.in(normalForms) {
		return nil
	}
	r.skip(1)
	return []Expr{&Literal{Pos: t.pos(), Kind: StringLiteral, Text: t.text}}
}

// normalize rewrites "text [, form]".
func (r *rewriter) normalize(s *specialCall) {
	if r.fill(&s.args[0]); r.accept(",") && copy(s.args[1:], r.normalForm()) == 0 {
		fail(r.unexpected())
	}
}

var trimFunctions = map[string]string{"": "btrim", "both": "btrim", "leading": "ltrim", "trailing": "rtrim"}

// trim rewrites "[side] [set] FROM text" and "[side] [FROM] text [, set]".
func (r *rewriter) trim(s *specialCall) {
	s.call.Name = trimFunctions[r.acceptAny("both", "leading", "trailing")]
	from := r.accept("from")
	r.fill(&s.args[1])
	switch {
	case !from && r.accept("from"):
		r.fill(&s.args[0])
	case r.accept(","):
		r.fill(&s.args[2])
	}
}

// substring rewrites "text [FROM start] [FOR count]", in either order, and
// "text SIMILAR pattern ESCAPE character".
func (r *rewriter) substring(s *specialCall) {
	r.fill(&s.args[0])
	if r.accept("similar") {
		r.comma()
		r.carry(slot(&s.args[1]), func() { r.chain("escape") })
		r.expect("escape")
		r.fill(&s.args[2])
		return
	}
	s.args[1] = &Literal{Pos: r.pos(), Kind: NumberLiteral, Text: "1"}
	counted := r.accept("for")
	if counted {
		r.fill(&s.args[2])
	}
	if r.accept("from") {
		r.fill(&s.args[1])
	}
	if !counted && r.accept("for") {
		r.fill(&s.args[2])
	}
}

// overlay rewrites "text PLACING part FROM start [FOR count]".
func (r *rewriter) overlay(s *specialCall) {
	r.fill(&s.args[0])
	r.expect("placing")
	r.fill(&s.args[1])
	r.expect("from")
	r.fill(&s.args[2])
	if r.accept("for") {
		r.fill(&s.args[3])
	}
}
