package sql

// Statement is one SQL command. A *Query is one.
type Statement interface {
	Node
	statement()
}

// ObjectKind is a kind of thing in the catalog.
type ObjectKind uint8

// The kinds of object. MATERIALIZED VIEW is a ViewObject.
const (
	AnyObject ObjectKind = iota
	StreamObject
	TableObject
	ViewObject
	SinkObject
)

// String returns the kind's keyword in lower case.
func (k ObjectKind) String() string {
	return [...]string{"relation", "stream", "table", "view", "sink"}[k]
}

type (
	// CreateRelation is CREATE STREAM or CREATE TABLE.
	CreateRelation struct {
		Pos
		Kind        ObjectKind
		Name        Name
		IfNotExists bool
		Columns     []ColumnDef
		PrimaryKey  []Ident // from a column's constraint or the table's
		Watermark   *WatermarkDef
		Options     []Option
	}

	// CreateView is CREATE [OR REPLACE] [MATERIALIZED] VIEW.
	CreateView struct {
		Pos
		Name        Name
		IfNotExists bool
		OrReplace   bool
		Columns     []Ident
		Options     []Option
		Query       *Query
	}

	// CreateSink is CREATE SINK. FROM x arrives as the query SELECT * FROM x.
	CreateSink struct {
		Pos
		Name        Name
		IfNotExists bool
		Options     []Option
		Query       *Query
	}

	// Drop is DROP Kind [IF EXISTS] Names [CASCADE].
	Drop struct {
		Pos
		Kind     ObjectKind
		Names    []Name
		IfExists bool
		Cascade  bool
	}

	// AdvanceWatermark is ALTER STREAM Stream ADVANCE WATERMARK TO To.
	AdvanceWatermark struct {
		Pos
		Stream Name
		To     Expr
	}

	// Insert is INSERT INTO Table [(Columns)] Source. DEFAULT VALUES arrives as
	// VALUES with one empty row.
	Insert struct {
		Pos
		Table      Name
		Alias      string
		Columns    []Ident
		Source     *Query
		OnConflict *OnConflict
	}

	// Update is UPDATE Table SET ... [WHERE Where].
	Update struct {
		Pos
		Table Name
		Alias string
		Set   []Assignment
		Where Expr
	}

	// Delete is DELETE FROM Table [WHERE Where], or TRUNCATE Table.
	Delete struct {
		Pos
		Table Name
		Alias string
		Where Expr
	}

	// ShowObjects is SHOW STREAMS, TABLES, VIEWS or SINKS.
	ShowObjects struct {
		Pos
		Kind ObjectKind
	}

	// ShowCreate is SHOW CREATE [Kind] Name.
	ShowCreate struct {
		Pos
		Kind ObjectKind
		Name Name
	}

	// Describe is DESCRIBE [Kind] Name.
	Describe struct {
		Pos
		Kind ObjectKind
		Name Name
	}

	// Explain is EXPLAIN [ANALYZE] of a Statement or, when that is nil, of the
	// existing view or sink called Object: EXPLAIN [VIEW|SINK] name.
	Explain struct {
		Pos
		Analyze   bool
		Statement Statement
		Object    Name
	}

	// Set is SET Name = Value, or with Reset, RESET Name or SET Name TO DEFAULT.
	// SET TIME ZONE has the name "timezone".
	Set struct {
		Pos
		Name  Ident
		Value string
		Reset bool
	}

	// Show is SHOW Name, of a setting.
	Show struct {
		Pos
		Name Ident
	}

	// Flush is FLUSH.
	Flush struct{ Pos }

	// Checkpoint is CHECKPOINT.
	Checkpoint struct{ Pos }

	// Backup is BACKUP TO 'folder'.
	Backup struct {
		Pos
		Folder string
	}
)

// ColumnDef is a column of CREATE STREAM or CREATE TABLE.
type ColumnDef struct {
	Name Ident
	// Type is Unknown for a computed column declared without one.
	Type     Type
	NotNull  bool
	Default  Expr
	Computed Expr   // AS expr, or GENERATED ALWAYS AS (expr) STORED
	Metadata string // the key of METADATA [FROM 'key'], by default the column's name
}

// WatermarkDef is WATERMARK FOR Column AS Expr.
type WatermarkDef struct {
	Column Ident
	Expr   Expr
}

// Option is name = value in WITH (...). The value was a string, a number or a
// bare word; the name may have been quoted as a string, as in Flink.
type Option struct {
	Name     Ident
	Value    string
	ValuePos Pos
}

// OnConflict is ON CONFLICT [(Columns)] DO UPDATE SET ... [WHERE Where], or DO
// NOTHING when Set is empty.
type OnConflict struct {
	Pos
	Columns []Ident
	Set     []Assignment
	Where   Expr
}

// Assignment is Column = Value.
type Assignment struct {
	Column Ident
	Value  Expr
}

func (*Query) statement()            {}
func (*CreateRelation) statement()   {}
func (*CreateView) statement()       {}
func (*CreateSink) statement()       {}
func (*Drop) statement()             {}
func (*AdvanceWatermark) statement() {}
func (*Insert) statement()           {}
func (*Update) statement()           {}
func (*Delete) statement()           {}
func (*ShowObjects) statement()      {}
func (*ShowCreate) statement()       {}
func (*Describe) statement()         {}
func (*Explain) statement()          {}
func (*Set) statement()              {}
func (*Show) statement()             {}
func (*Flush) statement()            {}
func (*Checkpoint) statement()       {}
func (*Backup) statement()           {}
