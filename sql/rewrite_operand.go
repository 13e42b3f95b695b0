package sql

// operand rewrites an expression that has no operator outside its brackets.
func (r *rewriter) operand() {
	if constant := r.constant(); constant != nil {
		r.leaf(constant)
		return
	}
	t := r.peek(0)
	switch pos := t.pos(); {
	case r.atSubquery():
		r.subqueryExpr(pos, ScalarSubquery)
	case t.is("("):
		r.parenthesized()
	case r.accept("case"):
		r.carry(&Case{Pos: pos}, r.caseBody)
	case r.accept("cast"):
		r.cast(pos)
	case r.accept("array"):
		if r.at("[") {
			r.array(pos)
		} else {
			r.subqueryExpr(pos, ArraySubquery)
		}
	case r.at("exists", "("):
		r.skip(1)
		r.subqueryExpr(pos, ExistsSubquery)
	case r.accept("row", "("):
		r.carry(&Row{Pos: pos}, func() { r.listUntil(")", r.expr) })
	case t.in(valueFunctions) && !r.peek(1).is("("):
		r.leaf(&Call{Pos: pos, Name: r.next().text})
	case r.atCall():
		r.call()
	case t.isName():
		if star := r.star(); star != nil {
			r.leaf(star)
		} else {
			r.leaf(r.columnRef())
		}
	default:
		fail(r.unexpected())
	}
}

// listUntil rewrites a list that may be empty, and consumes its closing bracket.
func (r *rewriter) listUntil(bracket string, item func()) {
	if !r.at(bracket) {
		r.list(item)
	}
	r.expect(bracket)
}

func (c *cursor) columnRef() *ColumnRef {
	first := c.ident()
	ref := &ColumnRef{Pos: first.Pos, Parts: []string{first.Name}}
	for c.accept(".") {
		ref.Parts = append(ref.Parts, c.label().Name)
	}
	return ref
}

// parenthesized is the leaf of (a) and of (a, b), which is a Row.
type parenthesized struct{ Pos }

func (r *rewriter) parenthesized() {
	r.carry(parenthesized{r.pos()}, func() { r.group(r.expr) })
}

func (r *rewriter) subqueryExpr(pos Pos, kind SubqueryKind) {
	r.carry(&Subquery{Pos: pos, Kind: kind}, r.subquery)
}

// caseBody rewrites what follows CASE. TiDB checks the order of the keywords.
func (r *rewriter) caseBody() {
	r.write("CASE")
	if !r.at("when") {
		r.expr()
	}
	for {
		t := r.peek(0)
		r.pass(t, r.expectAny("when", "then", "else", "end"))
		if t.is("end") {
			return
		}
		r.expr()
	}
}

func (r *rewriter) cast(pos Pos) {
	cast := &Cast{Pos: pos}
	r.expect("(")
	r.carry(cast, r.expr)
	r.expect("as")
	cast.Type, cast.Label = r.typeName()
	r.expect(")")
}

// array rewrites [elements], each of which may be in square brackets itself.
func (r *rewriter) array(pos Pos) {
	r.expect("[")
	element := r.expr
	if r.at("[") {
		element = func() { r.array(r.pos()) }
	}
	r.carry(&Array{Pos: pos}, func() { r.listUntil("]", element) })
}
