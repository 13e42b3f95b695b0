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
	FunctionObject
	SchemaObject
	CommentObject
)

// String returns the kind's keyword in lower case.
func (k ObjectKind) String() string {
	return [...]string{"relation", "stream", "table", "view", "sink", "function", "schema", "comment"}[k]
}

// IsRelation reports whether k is a stream, table, view or sink, which share their names.
func (k ObjectKind) IsRelation() bool { return k >= StreamObject && k <= SinkObject }

type (
	// CreateRelation is CREATE STREAM or CREATE TABLE.
	CreateRelation struct {
		Pos
		Kind        ObjectKind
		Name        Name
		IfNotExists bool
		Columns     []ColumnDef
		Likes       []Like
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

	// CreateFunction is CREATE [OR REPLACE] FUNCTION. A body that is more than
	// SELECT expression arrives as a Subquery.
	CreateFunction struct {
		Pos
		Name      Name
		OrReplace bool
		Params    []FunctionParam
		Returns   Type
		Strict    bool
		Body      Expr
	}

	// DropFunction is DROP FUNCTION [IF EXISTS] Functions [CASCADE].
	DropFunction struct {
		Pos
		Functions []FunctionSignature
		IfExists  bool
		Cascade   bool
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

	// AddColumns is ALTER Target ADD [COLUMN] ..., ADD [COLUMN] ...
	AddColumns struct {
		Pos
		Target  Target
		Columns []AddedColumn
	}

	// AlterOptions is ALTER Target SET (Set), or RESET (Reset).
	AlterOptions struct {
		Pos
		Target Target
		Set    []Option
		Reset  []Ident
	}

	// Pause is ALTER Target PAUSE, or PAUSE Target.
	Pause struct {
		Pos
		Target Target
	}

	// Resume is ALTER Target RESUME [SKIP], or RESUME Target [SKIP].
	Resume struct {
		Pos
		Target Target
		Skip   bool
	}

	// Seek is ALTER Target SEEK [TO] 'To', of a stream or table.
	Seek struct {
		Pos
		Target   Target
		To       string
		ValuePos Pos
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
		Returning  []SelectItem
	}

	// Update is UPDATE Table SET ... [FROM From] [WHERE Where].
	Update struct {
		Pos
		Table     Name
		Alias     string
		Set       []Assignment
		From      TableExpr
		Where     Expr
		Returning []SelectItem
	}

	// Delete is DELETE FROM Table [USING Using] [WHERE Where], or TRUNCATE Table.
	Delete struct {
		Pos
		Table     Name
		Alias     string
		Using     TableExpr
		Where     Expr
		Returning []SelectItem
	}

	// Begin is BEGIN or START TRANSACTION.
	Begin struct {
		Pos
		// Start tells them apart, for the command tag.
		Start bool
		Modes TransactionModes
	}

	// SetTransaction is SET TRANSACTION.
	SetTransaction struct {
		Pos
		Modes TransactionModes
	}

	// End is COMMIT or END, or with Rollback, ROLLBACK or ABORT.
	End struct {
		Pos
		Rollback bool
		Chain    bool // AND CHAIN
	}

	// Savepoint is SAVEPOINT Name.
	Savepoint struct {
		Pos
		Name Ident
	}

	// EndSavepoint is RELEASE Name, or with Rollback, ROLLBACK TO Name.
	EndSavepoint struct {
		Pos
		Name     Ident
		Rollback bool
	}

	// ShowObjects is SHOW STREAMS, TABLES, VIEWS, SINKS or FUNCTIONS.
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

	// Describe is DESCRIBE [Kind] Name, or DESCRIBE File.
	Describe struct {
		Pos
		Kind ObjectKind
		Name Name
		File *File
	}

	// Explain is EXPLAIN [ANALYZE] of a Statement or, when that is nil, of the
	// existing view or sink called Object: EXPLAIN [VIEW|SINK] name.
	Explain struct {
		Pos
		Analyze   bool
		Statement Statement
		Object    Name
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
	Varchar  bool // the type was spelled VARCHAR
	NotNull  bool
	Default  Expr
	Computed Expr   // AS expr, or GENERATED ALWAYS AS (expr) STORED
	Metadata string // the key of METADATA [FROM 'key'], by default the column's name
	// Text is the clause of Default, Computed or Metadata as it was written.
	Text string
}

// AddedColumn is [IF NOT EXISTS] Column after ADD.
type AddedColumn struct {
	Column      ColumnDef
	IfNotExists bool
}

// Like is LIKE Name [INCLUDING|EXCLUDING ...] among the columns of a CreateRelation.
type Like struct {
	Name Name
	// After is how many of the Columns come before it.
	After int
	// These say what is copied besides names, types and NOT NULL.
	Defaults, Computed, Metadata, Key, Watermark bool
}

// Target is [Kind] [IF EXISTS] Name: the object that a statement changes.
type Target struct {
	Kind     ObjectKind
	Name     Name
	IfExists bool
}

// FunctionParam is [Name] Type [DEFAULT Default].
type FunctionParam struct {
	Name    Ident // has a position even if there is no name
	Type    Type
	Default Expr
}

// FunctionSignature is Name [(Params)]. Params is nil only without the parentheses.
type FunctionSignature struct {
	Name   Name
	Params []FunctionParam
}

// TransactionModes is what may follow BEGIN. What was left out is empty.
type TransactionModes struct {
	Isolation           Isolation
	ReadOnly, ReadWrite bool
}

// Isolation is a level of isolation, as SHOW spells it.
type Isolation string

// The levels of isolation.
const (
	ReadUncommitted Isolation = "read uncommitted"
	ReadCommitted   Isolation = "read committed"
	RepeatableRead  Isolation = "repeatable read"
	Serializable    Isolation = "serializable"
)

// WatermarkDef is WATERMARK FOR Column AS Expr.
type WatermarkDef struct {
	Column Ident
	Expr   Expr
	Text   string // Expr as it was written
}

// Option is name = value in WITH (...). The value was a string, a number or a
// bare word; the name may have been quoted as a string, as in Flink.
type Option struct {
	Name     Ident
	Value    string
	ValuePos Pos
	// Secret is the name in name = SECRET Secret, which has no Value.
	Secret string
}

// OnConflict is ON CONFLICT [(Columns)] DO UPDATE SET ... [WHERE Where], or DO
// NOTHING when Set is empty.
type OnConflict struct {
	Pos
	Columns []Ident
	// Constraint, if it has a name, stands in place of Columns.
	Constraint Ident
	Set        []Assignment
	Where      Expr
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
func (*CreateFunction) statement()   {}
func (*DropFunction) statement()     {}
func (*AddColumns) statement()       {}
func (*AlterOptions) statement()     {}
func (*Pause) statement()            {}
func (*Resume) statement()           {}
func (*Seek) statement()             {}
func (*Begin) statement()            {}
func (*SetTransaction) statement()   {}
func (*End) statement()              {}
func (*Savepoint) statement()        {}
func (*EndSavepoint) statement()     {}
func (*Insert) statement()           {}
func (*Update) statement()           {}
func (*Delete) statement()           {}
func (*ShowObjects) statement()      {}
func (*ShowCreate) statement()       {}
func (*Describe) statement()         {}
func (*Explain) statement()          {}
func (*Flush) statement()            {}
func (*Checkpoint) statement()       {}
func (*Backup) statement()           {}
