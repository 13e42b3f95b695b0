package sql

// transactionControl reads a statement that begins or ends a transaction or a savepoint.
func (c *cursor) transactionControl() Statement {
	pos := c.pos()
	switch keyword := c.expectAny("begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release"); keyword {
	case "begin":
		c.acceptAny("work", "transaction")
		return &Begin{Pos: pos, Modes: c.transactionModes()}
	case "start":
		c.expect("transaction")
		return &Begin{Pos: pos, Start: true, Modes: c.transactionModes()}
	case "savepoint":
		return &Savepoint{Pos: pos, Name: c.ident()}
	case "release":
		return &EndSavepoint{Pos: pos, Name: c.savepointName()}
	default:
		c.refuse("a prepared transaction", "prepared")
		c.acceptAny("work", "transaction")
		if keyword == "rollback" && c.accept("to") {
			return &EndSavepoint{Pos: pos, Name: c.savepointName(), Rollback: true}
		}
		end := &End{Pos: pos, Rollback: keyword == "rollback" || keyword == "abort"}
		if c.accept("and") {
			end.Chain = !c.accept("no")
			c.expect("chain")
		}
		return end
	}
}

func (c *cursor) savepointName() Ident {
	if c.peek(1).isLabel() {
		c.accept("savepoint")
	}
	return c.ident()
}

// transactionModes reads the rest of the statement. Its commas are optional.
func (c *cursor) transactionModes() (modes TransactionModes) {
	c.refuse("SET TRANSACTION SNAPSHOT", "snapshot")
	for more := c.peek(0).kind != endToken; more; more = c.accept(",") || c.peek(0).kind != endToken {
		switch c.expectAny("isolation", "read", "not", "deferrable") {
		case "isolation":
			c.expect("level")
			modes.Isolation = c.isolation()
		case "read":
			modes.ReadOnly = c.expectAny("only", "write") == "only"
			modes.ReadWrite = !modes.ReadOnly
		case "not":
			c.expect("deferrable")
		}
	}
	return modes
}

func (c *cursor) isolation() Isolation {
	switch c.expectAny("read", "repeatable", "serializable") {
	case "serializable":
		return Serializable
	case "repeatable":
		c.expect("read")
		return RepeatableRead
	}
	if c.expectAny("committed", "uncommitted") == "committed" {
		return ReadCommitted
	}
	return ReadUncommitted
}
