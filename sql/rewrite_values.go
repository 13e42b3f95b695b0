package sql

// values rewrites the rows of VALUES. A bulk INSERT is nearly all constants, and
// TiDB would allocate over a hundred times their size, so they go straight into
// the tree. Only other cells are carried, as the arguments of the leaf; their
// places in the rows stay nil until the lowering.
func (r *rewriter) values(v *Values) {
	r.carry(v, func() {
		width := 0
		v.Rows = commaList(r.cursor, func() []Expr {
			row := make([]Expr, 0, width)
			r.expect("(")
			for more := true; more; more = r.accept(",") {
				cell := r.constantCell()
				if cell == nil {
					r.comma()
					r.expr()
				}
				row = append(row, cell)
			}
			r.expect(")")
			width = len(row)
			return row
		})
	})
}

// constantCell reads a cell that is DEFAULT or a constant with at most a minus
// before it or a cast after it. For any other it reads nothing and returns nil.
func (c *cursor) constantCell() Expr {
	start, pos := c.index, c.pos()
	var cell Expr
	switch {
	case c.accept("default"):
		return &Default{Pos: pos}
	case c.peek(0).is("-") && c.peek(1).kind == numberToken:
		cell = &Literal{Pos: pos, Kind: NumberLiteral, Text: negated(c.peek(1).text)}
		c.skip(2)
	default:
		cell = c.constant()
		if pos := c.pos(); cell != nil && c.accept("::") {
			cast := &Cast{Pos: pos, Operand: cell}
			cast.Type, cast.Label = c.typeName()
			cell = cast
		}
	}
	if !c.at(",") && !c.at(")") {
		c.index = start
		return nil
	}
	return cell
}
