package sql

import "github.com/pingcap/tidb/pkg/parser/ast"

func (c *cursor) insert(pos Pos) *Insert {
	c.expect("into")
	insert := &Insert{Pos: pos, Table: c.objectName()}
	if c.accept("as") {
		insert.Alias = c.ident().Name
	}
	if c.at("(") && !c.atSubquery() {
		insert.Columns = c.identList()
	}
	c.refuse("OVERRIDING", "overriding")
	if pos := c.pos(); insert.Columns == nil && c.accept("default") {
		c.expect("values")
		insert.Source = &Query{Pos: pos, Body: &Values{Pos: pos, Rows: [][]Expr{{}}}}
	} else {
		insert.Source = c.embeddedQuery()
	}
	if c.at("on") {
		insert.OnConflict = c.onConflict()
	}
	insert.Returning = c.returning()
	return insert
}

func (c *cursor) onConflict() *OnConflict {
	conflict := &OnConflict{Pos: c.pos()}
	c.expect("on", "conflict")
	if c.at("on") {
		c.expect("on", "constraint")
		conflict.Constraint = c.ident()
	} else if c.at("(") {
		conflict.Columns = c.identList()
		c.refuse("a condition on the conflict target", "where")
	}
	c.expect("do")
	if c.expectAny("nothing", "update") == "update" {
		conflict.Set = c.assignments()
		conflict.Where = c.where()
	}
	return conflict
}

func (c *cursor) update(pos Pos) *Update {
	update := &Update{Pos: pos, Table: c.tableName()}
	if !c.at("set") {
		update.Alias = c.aliasName(c.ident).Name
	}
	update.Set = c.assignments()
	update.From, update.Where, update.Returning = c.tablesAfter("from"), c.where(), c.returning()
	return update
}

func (c *cursor) delete(pos Pos) *Delete {
	c.expect("from")
	del := &Delete{Pos: pos, Table: c.tableName(), Alias: c.aliasName(c.ident).Name}
	del.Using, del.Where, del.Returning = c.tablesAfter("using"), c.where(), c.returning()
	return del
}

func (c *cursor) truncate(pos Pos) *Delete {
	c.accept("table")
	del := &Delete{Pos: pos, Table: c.tableName()}
	c.refuse("TRUNCATE of several tables", ",")
	// There are no sequences and no foreign keys for these to act on.
	if c.acceptAny("restart", "continue") != "" {
		c.expect("identity")
	}
	c.cascade()
	return del
}

// assignments reads SET column = value, ...
func (c *cursor) assignments() []Assignment {
	c.expect("set")
	return commaList(c, func() Assignment {
		c.refuse("assigning to a list of columns", "(")
		column := c.ident()
		c.refuse("assigning to an element of a column", "[")
		c.expect("=")
		if pos := c.pos(); c.accept("default") {
			return Assignment{Column: column, Value: &Default{Pos: pos}}
		}
		return Assignment{Column: column, Value: c.parseExpr()}
	})
}

// where reads [WHERE condition].
func (c *cursor) where() Expr {
	if !c.accept("where") {
		return nil
	}
	c.refuse("WHERE CURRENT OF", "current", "of")
	return c.parseExpr()
}

// tablesAfter reads [keyword table, ...], as the FROM of a SELECT.
func (c *cursor) tablesAfter(keyword string) TableExpr {
	if !c.accept(keyword) {
		return nil
	}
	r := rewriter{cursor: c}
	r.write("SELECT 1 FROM")
	r.from()
	return lowering{c, r.leaves}.tableExpr(r.parseSkeleton().(*ast.SelectStmt).From.TableRefs)
}

// returning reads [RETURNING item, ...].
func (c *cursor) returning() []SelectItem {
	if !c.accept("returning") {
		return nil
	}
	return commaList(c, func() SelectItem {
		if star := c.star(); star != nil {
			return SelectItem{Expr: star}
		}
		return SelectItem{Expr: c.parseExpr(), Alias: c.aliasName(c.label).Name}
	})
}
