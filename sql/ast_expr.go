package sql

// Node is anything with a place in the text.
type Node interface{ Position() Pos }

// Ident is a name, folded to lower case unless it was quoted.
type Ident struct {
	Pos
	Name string
}

// Expr is a scalar expression. An operator's position is that of its symbol.
type Expr interface {
	Node
	expr()
}

// LiteralKind tells how a literal was written.
type LiteralKind uint8

// The kinds of literal.
const (
	NullLiteral    LiteralKind = iota
	BooleanLiteral             // Text is "true" or "false"
	NumberLiteral              // Text is as written, with a leading minus folded in
	StringLiteral              // Text is the value, with escapes resolved
)

type (
	// Literal is a constant. TYPE 'text' is a Cast of one.
	Literal struct {
		Pos
		Kind LiteralKind
		Text string
	}

	// Param is $Number.
	Param struct {
		Pos
		Number int
	}

	// ColumnRef is a name with its qualifiers: a, t.a or s.t.a.
	ColumnRef struct {
		Pos
		Parts []string
	}

	// Star is * or Qualifier.* in a select list, or Qualifier.* as a row.
	Star struct {
		Pos
		Qualifier []string
	}

	// Default is DEFAULT in VALUES or SET.
	Default struct{ Pos }

	// Operator is a symbol applied to one or two operands; Left is nil for a
	// prefix. != is spelled <>, and LIKE, NOT LIKE, ILIKE and NOT ILIKE are ~~,
	// !~~, ~~* and !~~*, as in PostgreSQL's catalog.
	Operator struct {
		Pos
		Symbol      string
		Left, Right Expr
	}

	// Logical is a chain of ANDs, or of ORs.
	Logical struct {
		Pos
		Or       bool
		Operands []Expr
	}

	// Not negates its operand. IS NOT, NOT IN and NOT BETWEEN are a Not too.
	Not struct {
		Pos
		Operand Expr
	}

	// Is is Operand IS Test.
	Is struct {
		Pos
		Operand Expr
		Test    Test
	}

	// IsDistinct is Left IS DISTINCT FROM Right.
	IsDistinct struct {
		Pos
		Left, Right Expr
	}

	// Between is Operand BETWEEN [SYMMETRIC] Low AND High.
	Between struct {
		Pos
		Operand, Low, High Expr
		Symmetric          bool
	}

	// In is Operand IN (List).
	In struct {
		Pos
		Operand Expr
		List    []Expr
	}

	// Case is CASE [Operand] WHEN ... [ELSE Else] END.
	Case struct {
		Pos
		Operand Expr
		Whens   []When
		Else    Expr
	}

	// Cast is CAST(Operand AS Type), Operand::Type or Type 'literal'.
	Cast struct {
		Pos
		Operand Expr
		Type    Type
		// Label is the column name that PostgreSQL derives from the type: "int4".
		Label string
	}

	// Call is a function call. The standard's special forms arrive as the calls
	// that PostgreSQL makes of them: extract('hour', x), substring(s, from, for),
	// position(s, part), btrim(s, set), timezone(zone, x), like_escape(p, e),
	// current_date().
	Call struct {
		Pos
		Name        string
		InCatalog   bool // it was written after pg_catalog
		Args        []Expr
		Star        bool // count(*)
		Distinct    bool
		OrderBy     []OrderItem
		WithinGroup bool // OrderBy came from WITHIN GROUP
		Filter      Expr
		Over        *WindowSpec
	}

	// NamedArg is Name => Value among a call's arguments.
	NamedArg struct {
		Pos
		Name  string
		Value Expr
	}

	// Subquery is (Query) used as a value, EXISTS (Query) or ARRAY(Query).
	Subquery struct {
		Pos
		Kind  SubqueryKind
		Query *Query
	}

	// Quantified is Left Symbol ANY|ALL (Right), over an array or a RowsSubquery.
	// IN (query) is = ANY.
	Quantified struct {
		Pos
		Symbol      string
		All         bool
		Left, Right Expr
	}

	// Array is ARRAY[Elements].
	Array struct {
		Pos
		Elements []Expr
	}

	// Row is ROW(Fields) or (a, b).
	Row struct {
		Pos
		Fields []Expr
	}

	// Subscript is Operand[Low] or, as a Slice, Operand[Low:High].
	Subscript struct {
		Pos
		Operand, Low, High Expr
		Slice              bool
	}

	// Field is (Operand).Name or, with All, (Operand).* in a select list.
	Field struct {
		Pos
		Operand Expr
		Name    string
		All     bool
	}

	// GroupingSets is GROUPING SETS, ROLLUP or CUBE in GROUP BY. A set of
	// several columns, or of none, is a Row.
	GroupingSets struct {
		Pos
		Keyword string // "GROUPING SETS", "ROLLUP", "CUBE", or "DISTINCT" for all of GROUP BY DISTINCT
		Sets    []Expr
	}
)

// When is one branch of a Case.
type When struct{ Condition, Result Expr }

// Test is what follows IS.
type Test uint8

// The tests of IS.
const (
	IsNull Test = iota
	IsTrue
	IsFalse
	IsUnknown
)

// SubqueryKind tells what a subquery's rows are used for.
type SubqueryKind uint8

// The uses of a subquery.
const (
	ScalarSubquery SubqueryKind = iota
	ExistsSubquery
	ArraySubquery
	RowsSubquery
)

func (*Literal) expr()      {}
func (*Param) expr()        {}
func (*ColumnRef) expr()    {}
func (*Star) expr()         {}
func (*Default) expr()      {}
func (*Operator) expr()     {}
func (*Logical) expr()      {}
func (*Not) expr()          {}
func (*Is) expr()           {}
func (*IsDistinct) expr()   {}
func (*Between) expr()      {}
func (*In) expr()           {}
func (*Case) expr()         {}
func (*Cast) expr()         {}
func (*Call) expr()         {}
func (*NamedArg) expr()     {}
func (*Subquery) expr()     {}
func (*Quantified) expr()   {}
func (*Array) expr()        {}
func (*Row) expr()          {}
func (*Subscript) expr()    {}
func (*Field) expr()        {}
func (*GroupingSets) expr() {}
