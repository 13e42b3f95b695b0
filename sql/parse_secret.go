package sql

type (
	// CreateSecret is CREATE SECRET [IF NOT EXISTS] Name AS 'Value'.
	CreateSecret struct {
		Pos
		Name        Ident
		IfNotExists bool
		Value       string
	}

	// AlterSecret is ALTER SECRET [IF EXISTS] Name AS 'Value'.
	AlterSecret struct {
		Pos
		Name     Ident
		IfExists bool
		Value    string
	}

	// DropSecret is DROP SECRET [IF EXISTS] Names [CASCADE].
	DropSecret struct {
		Pos
		Names    []Ident
		IfExists bool
		Cascade  bool
	}

	// ShowSecrets is SHOW SECRETS.
	ShowSecrets struct{ Pos }
)

func (*CreateSecret) statement() {}
func (*AlterSecret) statement()  {}
func (*DropSecret) statement()   {}
func (*ShowSecrets) statement()  {}

func (*CreateSecret) command() string { return "CREATE SECRET" }
func (*AlterSecret) command() string  { return "ALTER SECRET" }
func (*DropSecret) command() string   { return "DROP SECRET" }

// secretStatement reads a statement about secrets, or returns nil.
func (c *cursor) secretStatement() Statement {
	switch pos := c.pos(); {
	case c.accept("create", "secret"):
		return &CreateSecret{Pos: pos, IfNotExists: c.accept("if", "not", "exists"), Name: c.ident(), Value: c.secretValue()}
	case c.accept("alter", "secret"):
		return &AlterSecret{Pos: pos, IfExists: c.accept("if", "exists"), Name: c.ident(), Value: c.secretValue()}
	case c.accept("drop", "secret"):
		return &DropSecret{Pos: pos, IfExists: c.accept("if", "exists"), Names: commaList(c, c.ident), Cascade: c.cascade()}
	case c.accept("show", "secrets"):
		return &ShowSecrets{Pos: pos}
	case c.at("show", "create", "secret") && c.peek(3).isLabel():
		fail(Unsupported(pos, "SHOW CREATE SECRET").WithHint("A secret's value is never shown. SHOW SECRETS lists the names."))
	}
	return nil
}

// secretValue reads AS 'value', or WITH or SET (value = 'value').
func (c *cursor) secretValue() string {
	if c.expectAny("as", "with", "set") == "as" {
		return c.expectKind(stringToken).text
	}
	c.expect("(", "value", "=")
	value := c.expectKind(stringToken).text
	c.expect(")")
	return value
}

// option reads what follows "name =". SECRET alone is a bare word like any other.
func (c *cursor) option(name Ident) Option {
	o := Option{Name: name, ValuePos: c.pos()}
	if c.peek(0).is("secret") && c.peek(1).isLabel() {
		c.skip(1)
		o.Secret = c.label().Name
	} else {
		o.Value = c.optionValue()
	}
	return o
}
