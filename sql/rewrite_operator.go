package sql

// precedence is PostgreSQL's, from the loosest to the tightest. AND and OR are
// looser still, and left to TiDB.
type precedence uint8

const (
	notPrecedence precedence = iota
	isPrecedence
	comparisonPrecedence
	likePrecedence // and BETWEEN and IN
	escapePrecedence
	otherPrecedence // ||, ->, & and every other symbol
	sumPrecedence
	productPrecedence
	powerPrecedence
	timeZonePrecedence
	signPrecedence
	castPrecedence // and subscripts and fields
)

// associates reports whether a op b op c is legal.
func (p precedence) associates() bool { return p > escapePrecedence }

func symbolPrecedence(symbol string) precedence {
	switch symbol {
	case "=", "<>", "<", "<=", ">", ">=":
		return comparisonPrecedence
	case "+", "-":
		return sumPrecedence
	case "*", "/", "%":
		return productPrecedence
	case "^":
		return powerPrecedence
	}
	return otherPrecedence
}

type fixity uint8

const (
	prefix fixity = iota
	infix
	postfix
)

// operator is the leaf of an operator. MySQL ranks operators differently and
// lacks many, so they stand between their operands in one flat chain, and the
// lowering applies the precedence: -a::text || b is m0 ^ m1 ^ m2 ^ m3 ^ m4. What
// an operator encloses, like the list of IN, follows it as arguments.
type operator struct {
	token      token
	fixity     fixity
	precedence precedence
	negated    bool // NOT IN, IS NOT and the like
	similar    bool // SIMILAR TO, whose pattern needs translating
	node       Expr // still without its operands; nil for ESCAPE
}

// expr rewrites an expression. TiDB keeps no position for AND and OR, so each
// is written twice around a leaf that has it: a OR mN OR b.
func (r *rewriter) expr() {
	for r.chain(""); ; r.chain("") {
		pos := r.pos()
		keyword := r.acceptAny("and", "or")
		if keyword == "" {
			return
		}
		r.write(keyword)
		r.leaf(pos)
		r.write(keyword)
	}
}

// chain rewrites operands and operators up to the first AND or OR. It also stops
// at a word that the caller has another use for, as POSITION has for IN.
func (r *rewriter) chain(stop string) {
	r.nest(func() (links int) {
		for wantOperand := true; ; links++ {
			if wantOperand {
				if op := r.prefixOperator(); op != nil {
					r.leaf(op)
					r.write("^")
					continue
				}
				r.operand()
			}
			if stop != "" && r.at(stop) {
				return links
			}
			op, enclosed := r.trailingOperator()
			if op == nil {
				return links
			}
			r.write("^")
			if enclosed == nil {
				r.leaf(op)
			} else {
				r.carry(op, enclosed)
			}
			if wantOperand = op.fixity == infix; wantOperand {
				r.write("^")
			}
		}
	})
}

func (r *rewriter) prefixOperator() *operator {
	t := r.peek(0)
	if r.accept("not") {
		return &operator{token: t, precedence: notPrecedence, node: &Not{Pos: t.pos()}}
	}
	symbol, level := r.symbol()
	switch {
	case symbol == "":
		return nil
	case level == sumPrecedence:
		level = signPrecedence
	case level != otherPrecedence:
		fail(r.syntaxErrorAt(t))
	}
	return &operator{token: t, precedence: level, node: &Operator{Pos: t.pos(), Symbol: symbol}}
}

// symbol reads a symbol or OPERATOR(pg_catalog.symbol), or returns "".
func (r *rewriter) symbol() (string, precedence) {
	if t := r.peek(0); t.kind == operatorToken {
		r.skip(1)
		return t.text, symbolPrecedence(t.text)
	}
	if !r.accept("operator", "(") {
		return "", 0
	}
	r.accept("pg_catalog", ".")
	t := r.expectKind(operatorToken)
	r.expect(")")
	return t.text, otherPrecedence
}

// trailingOperator reads an operator that follows an operand, or returns nil.
// If the operator encloses something, the caller must rewrite that next, with
// the function returned.
func (r *rewriter) trailingOperator() (op *operator, enclosed func()) {
	r.skipCollation()
	t := r.peek(0)
	if t.kind == endToken || t.is(",") || t.is(")") {
		return nil, nil
	}
	op = &operator{token: t, fixity: postfix, precedence: castPrecedence}
	if symbol, level := r.symbol(); symbol != "" {
		op.precedence = level
		return op, r.binary(op, symbol)
	}
	switch pos := t.pos(); {
	case r.accept("::"):
		cast := &Cast{Pos: pos}
		cast.Type, cast.Label = r.typeName()
		op.node = cast
	case r.accept("["):
		subscript := &Subscript{Pos: pos}
		op.node = subscript
		return op, func() { r.subscript(subscript) }
	case r.accept("."):
		field := &Field{Pos: pos, All: r.accept("*")}
		if op.node = field; !field.All {
			field.Name = r.label().Name
		}
	case r.accept("at", "time"):
		r.expect("zone")
		op.fixity, op.precedence, op.node = infix, timeZonePrecedence, &Call{Pos: pos, Name: "timezone"}
	case r.acceptAny("isnull", "notnull") != "":
		op.precedence, op.negated, op.node = isPrecedence, t.is("notnull"), &Is{Pos: pos}
	case r.accept("is"):
		r.isTest(op)
	case t.is("escape") && startsExpr(r.peek(1)):
		r.skip(1)
		op.fixity, op.precedence = infix, escapePrecedence
	case r.accept("overlaps"):
		op.fixity, op.precedence, op.node = infix, timeZonePrecedence, &Call{Pos: pos, Name: "overlaps"}
	default:
		return r.predicate(op)
	}
	return op, nil
}

// binary completes op as "symbol operand" or as "symbol ANY (...)".
func (r *rewriter) binary(op *operator, symbol string) (enclosed func()) {
	pos := op.token.pos()
	quantifier := r.acceptAny("any", "some", "all")
	if quantifier == "" {
		op.fixity, op.node = infix, &Operator{Pos: pos, Symbol: symbol}
		return nil
	}
	op.node = &Quantified{Pos: pos, Symbol: symbol, All: quantifier == "all"}
	return func() {
		if r.atSubquery() {
			r.subqueryExpr(r.pos(), RowsSubquery)
			return
		}
		r.expect("(")
		r.expr()
		r.expect(")")
	}
}

func (r *rewriter) subscript(s *Subscript) {
	if !r.at(":") {
		r.fill(&s.Low)
	}
	if s.Slice = r.accept(":"); s.Slice && !r.at("]") {
		r.fill(&s.High)
	}
	r.expect("]")
}

var isTests = map[string]Test{"null": IsNull, "true": IsTrue, "false": IsFalse, "unknown": IsUnknown}

// isTest completes op from what follows IS.
func (r *rewriter) isTest(op *operator) {
	pos := op.token.pos()
	op.precedence, op.negated = isPrecedence, r.accept("not")
	if r.at("normalized") || r.peek(0).in(normalForms) {
		op.node = &Call{Pos: pos, Name: "is_normalized", Args: r.normalForm()}
		r.expect("normalized")
		return
	}
	r.refuse("IS DOCUMENT", "document")
	if r.accept("distinct") {
		r.expect("from")
		op.fixity, op.node = infix, &IsDistinct{Pos: pos}
		return
	}
	op.node = &Is{Pos: pos, Test: isTests[r.expectAny("null", "true", "false", "unknown")]}
}

var predicateWords = wordSet("between ilike in like similar")

// predicate completes op as [NOT] BETWEEN, IN, LIKE, ILIKE or SIMILAR TO, or
// returns nil. Any other NOT is left alone: it may start a column's NOT NULL.
func (r *rewriter) predicate(op *operator) (_ *operator, enclosed func()) {
	pos := op.token.pos()
	op.precedence = likePrecedence
	op.negated = r.peek(1).in(predicateWords) && r.accept("not")
	match := func(symbol string) func() {
		if op.negated {
			symbol, op.negated = "!"+symbol, false
		}
		return r.binary(op, symbol)
	}
	switch {
	case r.accept("like"):
		return op, match("~~")
	case r.accept("ilike"):
		return op, match("~~*")
	case r.at("similar", "to") || op.negated && r.at("similar"): // a SIMILAR alone belongs to substring
		r.expect("similar", "to")
		if !startsExpr(r.peek(0)) {
			fail(r.unexpected())
		}
		op.similar = true
		return op, match("~")
	case r.accept("between"):
		between := &Between{Pos: pos, Symmetric: r.acceptAny("symmetric", "asymmetric") == "symmetric"}
		op.fixity, op.node = infix, between
		return op, func() {
			r.chain("")
			r.expect("and")
		}
	case !r.accept("in"):
		return nil, nil
	case r.atSubquery():
		op.node = &Quantified{Pos: pos, Symbol: "="}
		return op, func() { r.subqueryExpr(r.pos(), RowsSubquery) }
	}
	op.node = &In{Pos: pos}
	return op, func() { r.group(r.expr) }
}
