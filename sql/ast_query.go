package sql

// Query is a body with the clauses that apply to the whole of it.
type Query struct {
	Pos
	With    []CTE
	Body    QueryBody
	OrderBy []OrderItem
	Limit   Expr // nil without LIMIT, and for LIMIT ALL
	Offset  Expr
	// WithTies also keeps the rows that tie with the last one within Limit.
	WithTies bool
	// EmitChanges is set on a statement's outermost query only.
	EmitChanges bool
}

// CTE is Name [(Columns)] AS (Query) in WITH.
type CTE struct {
	Name    Ident
	Columns []Ident
	Query   *Query
	// Recursive is set for all of the queries of WITH RECURSIVE.
	Recursive bool
}

// OrderItem is one key of ORDER BY. NullsFirst has the default filled in.
type OrderItem struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// QueryBody is a Select, Values, SetOperation or a Query in parentheses.
type QueryBody interface {
	Node
	queryBody()
}

type (
	// Select is SELECT ... FROM ... WHERE ... GROUP BY ... HAVING.
	Select struct {
		Pos
		Distinct   bool
		DistinctOn []Expr
		Items      []SelectItem
		From       TableExpr // nil without FROM; a comma is a cross join
		Where      Expr
		GroupBy    []Expr
		Having     Expr
		Windows    []NamedWindow
		Qualify    Expr
	}

	// Values is VALUES (...), (...).
	Values struct {
		Pos
		Rows [][]Expr
	}

	// SetOperation is Left UNION|INTERSECT|EXCEPT [ALL] Right.
	SetOperation struct {
		Pos
		Keyword     string
		All         bool
		Left, Right QueryBody
	}
)

// SelectItem is Expr [AS Alias].
type SelectItem struct {
	Expr  Expr
	Alias string
}

// NamedWindow is Name AS (Spec) in WINDOW.
type NamedWindow struct {
	Name Ident
	Spec *WindowSpec
}

// WindowSpec is what follows OVER.
type WindowSpec struct {
	Pos
	Base        string // the named window that it uses or extends
	PartitionBy []Expr
	OrderBy     []OrderItem
	Frame       *Frame
}

// Frame is ROWS|RANGE|GROUPS BETWEEN Start AND End.
type Frame struct {
	Keyword    string
	Start, End FrameBound
}

// FrameBound is one end of a Frame. Offset is nil for UNBOUNDED and CURRENT ROW.
type FrameBound struct {
	Direction int // -1 for PRECEDING, 0 for CURRENT ROW, +1 for FOLLOWING
	Offset    Expr
}

// Name is an object's name, with its schema if one was written.
type Name struct {
	Pos
	Schema, Name string
}

func (n Name) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// Alias is [AS] Name [(Columns)]. Name is empty when there is none.
type Alias struct {
	Pos
	Name    string
	Columns []string
}

// TableExpr is an item of FROM.
type TableExpr interface {
	Node
	tableExpr()
}

type (
	// Table is Name [FOR SYSTEM_TIME AS OF AsOf].
	Table struct {
		Name
		// File is nil unless one is named in place of a relation.
		File  *File
		AsOf  Expr
		Alias Alias
	}

	// Derived is [LATERAL] (Query).
	Derived struct {
		Pos
		Query   *Query
		Lateral bool
		Alias   Alias
	}

	// TableFunction is a call in FROM. Flink's spelling arrives as the short one:
	// TABLE(f(TABLE s, DESCRIPTOR(ts))) is f(s, ts), where s and ts are ColumnRefs.
	// A query as an argument is a Subquery.
	TableFunction struct {
		Pos
		Name        string
		Args        []Expr
		PartitionBy []Expr // Flink's TABLE s PARTITION BY ...
		Ordinality  bool
		Alias       Alias
	}

	// Join joins two items of FROM.
	Join struct {
		Pos
		Kind          JoinKind
		AsOf, Natural bool
		Left, Right   TableExpr
		On            Expr
		Using         []Ident
		Alias         Alias // of a join in parentheses
	}
)

// JoinKind tells which unmatched rows a join keeps.
type JoinKind uint8

// The kinds of join.
const (
	CrossJoin JoinKind = iota
	InnerJoin
	LeftJoin
	RightJoin
	FullJoin
)

func (*Query) queryBody()        {}
func (*Select) queryBody()       {}
func (*Values) queryBody()       {}
func (*SetOperation) queryBody() {}

func (*Table) tableExpr()         {}
func (*Derived) tableExpr()       {}
func (*TableFunction) tableExpr() {}
func (*Join) tableExpr()          {}
