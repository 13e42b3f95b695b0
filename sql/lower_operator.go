package sql

import "github.com/pingcap/tidb/pkg/parser/ast"

// climber builds a tree from a flat chain of operands and operators, by
// precedence climbing.
type climber struct {
	lowering
	terms []ast.ExprNode // those not yet consumed
}

func (l lowering) chain(terms []ast.ExprNode) Expr {
	c := climber{l, terms}
	return c.climb(notPrecedence)
}

// peek returns the next term if it is an operator.
func (c *climber) peek() *operator {
	if len(c.terms) == 0 {
		return nil
	}
	leaf, _ := c.unpack(c.terms[0])
	op, _ := leaf.(*operator)
	return op
}

func (c *climber) next() (any, []ast.ExprNode) {
	term := c.terms[0]
	c.terms = c.terms[1:]
	return c.unpack(term)
}

// climb consumes an operand and the operators that bind at least as tightly as
// loosest.
func (c *climber) climb(loosest precedence) Expr {
	left := c.prefixed()
	for op := c.peek(); op != nil && op.precedence >= loosest; op = c.peek() {
		if op.precedence == escapePrecedence {
			fail(c.source.syntaxErrorAt(op.token)) // no LIKE claimed it
		}
		_, args := c.next()
		enclosed := c.exprs(args)
		var right Expr
		if op.fixity == infix {
			right = c.rightOperand(op)
		}
		left = op.apply(left, enclosed, right)
	}
	return left
}

func (c *climber) prefixed() Expr {
	leaf, args := c.next()
	op, ok := leaf.(*operator)
	if !ok {
		return c.operand(leaf, args)
	}
	operand := c.climb(op.precedence + 1)
	// Folding the sign in lets -9223372036854775808 be a BIGINT.
	if number, ok := operand.(*Literal); ok && number.Kind == NumberLiteral && op.token.is("-") {
		return &Literal{Pos: op.token.pos(), Kind: NumberLiteral, Text: negated(number.Text)}
	}
	return op.apply(nil, nil, operand)
}

func (c *climber) rightOperand(op *operator) Expr {
	var right Expr
	if _, ok := op.node.(*Operator); ok && op.precedence == likePrecedence {
		right = c.pattern(op)
	} else {
		right = c.climb(op.precedence + 1)
	}
	if next := c.peek(); next != nil && next.precedence == op.precedence && !op.precedence.associates() {
		fail(c.source.syntaxErrorAt(next.token))
	}
	return right
}

// pattern consumes "pattern [ESCAPE character]" after LIKE or SIMILAR TO.
func (c *climber) pattern(op *operator) Expr {
	args := []Expr{c.climb(escapePrecedence + 1)}
	if next := c.peek(); next != nil && next.precedence == escapePrecedence {
		c.next()
		args = append(args, c.climb(escapePrecedence+1))
	}
	switch {
	case op.similar:
		return &Call{Pos: op.token.pos(), Name: "similar_to_escape", Args: args}
	case len(args) > 1:
		return &Call{Pos: op.token.pos(), Name: "like_escape", Args: args}
	}
	return args[0]
}

// apply gives the operator's node its operands.
func (op *operator) apply(left Expr, enclosed []Expr, right Expr) Expr {
	switch e := op.node.(type) {
	case *Operator:
		e.Left, e.Right = left, right
	case *Not:
		e.Operand = right
	case *Is:
		e.Operand = left
	case *IsDistinct:
		e.Left, e.Right = left, right
	case *Between:
		e.Operand, e.Low, e.High = left, enclosed[0], right
	case *In:
		e.Operand, e.List = left, enclosed
	case *Quantified:
		e.Left, e.Right = left, enclosed[0]
	case *Cast:
		e.Operand = left
	case *Subscript:
		e.Operand = left
	case *Field:
		e.Operand = left
	case *Call:
		e.Args = operatorArguments(e, left, right)
	}
	if op.negated {
		return &Not{Pos: op.token.pos(), Operand: op.node}
	}
	return op.node
}

// operatorArguments returns the arguments of the function that an operator stands for.
func operatorArguments(c *Call, left, right Expr) []Expr {
	switch c.Name {
	case "timezone":
		return []Expr{right, left}
	case "overlaps":
		return append(periodBounds(left), periodBounds(right)...)
	}
	return append([]Expr{left}, c.Args...)
}

func periodBounds(e Expr) []Expr {
	row, ok := e.(*Row)
	if !ok || len(row.Fields) != 2 {
		fail(Errorf(SyntaxError, "each side of OVERLAPS must be a row of two values").At(e.Position()))
	}
	return row.Fields
}
