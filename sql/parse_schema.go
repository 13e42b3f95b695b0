package sql

type (
	// CreateSchema is CREATE SCHEMA [IF NOT EXISTS] Name.
	CreateSchema struct {
		Pos
		Name        Ident
		IfNotExists bool
	}

	// DropSchema is DROP SCHEMA [IF EXISTS] Names [CASCADE].
	DropSchema struct {
		Pos
		Names    []Ident
		IfExists bool
		Cascade  bool
	}
)

func (*CreateSchema) statement() {}
func (*DropSchema) statement()   {}

func (*CreateSchema) command() string { return "CREATE SCHEMA" }
func (*DropSchema) command() string   { return "DROP SCHEMA" }

func (c *cursor) createSchema(pos Pos) *CreateSchema {
	create := &CreateSchema{Pos: pos, IfNotExists: c.accept("if", "not", "exists")}
	if !c.at("authorization") {
		create.Name = c.ident()
	}
	c.refuse("an owner of a schema", "authorization")
	return create
}

func (c *cursor) dropSchema(pos Pos) *DropSchema {
	return &DropSchema{Pos: pos, IfExists: c.accept("if", "exists"), Names: commaList(c, c.ident), Cascade: c.cascade()}
}
